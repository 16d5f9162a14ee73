"""The supervisor of a stack that commands started for themselves. It ends when the last of them has.

It is a process of its own so that it can outlive the command that started it, from which it inherits the
`owner` lock.
"""

import fcntl
import os
import signal
import sys
import threading

from citewell.errors import CitewellError
from citewell.settings import load_settings
from cli.stack import presence
from cli.stack.home import Home
from cli.stack.lifecycle import run_stack, until_signalled


def _stop_when_unused(users: presence.Lock) -> None:
    fcntl.flock(users, fcntl.LOCK_EX)
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    settings = load_settings()
    with presence.open_lock(Home(settings.home), "users") as users, until_signalled():
        threading.Thread(target=_stop_when_unused, args=[users], daemon=True).start()
        run_stack(settings, temporary=True)


if __name__ == "__main__":
    try:
        main()
    except CitewellError as error:
        sys.exit(error.message)
