"""Where a command's words go. Results go to standard output, and everything else to standard error."""

import json
import re
import sys

from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.table import Table
from rich.text import Text

from citewell.records.users import NewKey, NewUser

# Markup and emoji codes are off, so that a document's own brackets and colons stay text.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, style: str = "") -> Text:
    """Someone else's text, without the characters that would command the terminal or reorder the line."""
    return Text(_CONTROL.sub("", text), style=style)


def print_listing(table: Table) -> None:
    """One line for each row however narrow the terminal, so that names and ids can be copied and searched."""
    for segments in out.render_lines(table, out.options.update_width(sys.maxsize), pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        out.print(line, soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(to_jsonable_python(value), indent=2))


def print_key(made: NewKey | NewUser, *, as_json: bool) -> None:
    """The secret alone goes to standard output, for a script to capture."""
    if as_json:
        print_json(made)
    else:
        err.print("This key cannot be shown again.")
        print(made.key)


def complain(message: str) -> None:
    err.print(Text.assemble(("Error: ", "bold red"), plain(message)), soft_wrap=True)
