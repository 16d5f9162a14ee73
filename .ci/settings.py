"""Prints docs/reference/settings.md from the settings' definitions: `.venv/bin/python .ci/settings.py`."""

import sys
from pathlib import Path

from pydantic.fields import FieldInfo

sys.path.insert(0, str(Path(__file__).parents[1]))

from citewell.settings import Settings

HEAD = """# Settings

Each is an environment variable, read when a process starts. An empty one counts as unset, and a bad value
stops the start with an error that names it. `./run` has
[three of its own](../how-to/install.md#from-a-checkout).

<!-- Written by .ci/settings.py from citewell/settings/. Edit those. -->"""
# Their defaults depend on the machine, and their descriptions state them.
VARYING = {"vector_backend"}


def row(name: str, field: FieldInfo) -> str:
    default = "" if name in VARYING or field.default_factory or field.default in (None, "") else field.default
    shown = "" if default == "" else f"`{str(default).lower() if isinstance(default, bool) else default}`"
    return f"| `CITEWELL_{name.upper()}` | {shown} | {' '.join((field.description or '').split())} |"


print(HEAD)
for section in Settings.__bases__:
    title = (sys.modules[section.__module__].__doc__ or "").partition("\n")[0].rstrip(".")
    print(f"\n## {title}\n\n| Variable | Default | Meaning |\n|---|---|---|")
    print(*(row(name, field) for name, field in section.model_fields.items()), sep="\n")
