"""Takes a study's next steps in a child process, on one core and at a low priority.

So training gives way to uploads and searches, and PyTorch's memory goes back to the system.
"""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Mapping

from citewell.errors import CitewellError
from evals.tuning.study import Study
from index.inference.loading import PACKAGES

# Of CPU, after which no further step is begun. Importing the trainer takes about a third of it.
TURN_SECONDS = 30
NICENESS = 5


def advance(checkpoints: Mapping[str, bytes]) -> dict[str, bytes]:
    """One or more new checkpoints. They travel by pipe, so that a crash leaves none of them on disk."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    child = subprocess.run(
        [sys.executable, "-P", "-m", "evals.tuning.child"],
        env=os.environ | threads | {"PYTHONPATH": str(PACKAGES), "CUDA_VISIBLE_DEVICES": ""},
        input=pickle.dumps((dict(checkpoints), TURN_SECONDS, NICENESS)),
        stdout=subprocess.PIPE,
        check=False,
    )
    if child.returncode:
        cause = (
            "it was killed; is memory short?" if child.returncode < 0 else "the worker's log has the cause."
        )
        raise CitewellError(f"Training stopped: {cause}", code="training_failed")
    new: dict[str, bytes] = pickle.loads(child.stdout)
    return new


def _main() -> None:
    with os.fdopen(os.dup(1), "wb") as results, open(os.devnull, "w") as nowhere:  # noqa: PTH123
        # The trainer prints its timings.
        os.dup2(nowhere.fileno(), 1)
        given, seconds, niceness = pickle.load(sys.stdin.buffer)
        os.nice(niceness)
        study = Study(given)
        study.take_step()
        while study.remaining and time.process_time() < seconds:
            study.take_step()
        pickle.dump({name: each for name, each in study.checkpoints.items() if name not in given}, results)


if __name__ == "__main__":
    _main()
