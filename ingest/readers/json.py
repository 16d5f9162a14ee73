"""JSON and JSON Lines: each record as a line of named values, however the file was indented or escaped."""

import json
import re
from collections.abc import Iterator

from ingest import failures
from ingest.decoding import decode
from ingest.draft import CELL_SEPARATOR, Draft
from ingest.readers import Source
from ingest.titles import one_line, stated_title

Fields = tuple[tuple[str, "Value"], ...]
"""An object. Not a dict, which would lose all but one of a repeated key's values."""
Value = Fields | list["Value"] | str | bool | None

# Numbers stay as they were written.
_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str, strict=False
)
_CONTENT = re.compile(r"\S")
_NAMING_KEYS = ("title", "name", "id")


def read(source: Source, draft: Draft) -> None:
    is_lines = not source.name.strip().lower().endswith(".json")
    try:
        for line, value in _values(decode(source.content)):
            if isinstance(value, tuple) and not is_lines and not draft.length:
                draft.title = stated_title(_label(value, _NAMING_KEYS[:2]))
            _write(value, 1, line if is_lines else None, source, draft)
    except json.JSONDecodeError as error:
        raise failures.damaged(
            f"line {error.lineno}, column {error.colno} is not JSON ({error.msg})"
        ) from None
    except RecursionError:
        source.check_nesting(source.settings.max_nesting + 1)


def _values(text: str) -> Iterator[tuple[int, Value]]:
    """Each top-level value, with the line on which it begins."""
    line, start, end = 1, 0, 0
    while content := _CONTENT.search(text, end):
        line += text.count("\n", start, content.start())
        start = content.start()
        value, end = _DECODER.raw_decode(text, start)
        yield line, value


def _write(value: Value, depth: int, line: int | None, source: Source, draft: Draft) -> None:
    """A record's own values come first. The lists of records within it follow, each under its name."""
    fields = list(_flattened("", value, depth, source))
    texts = (
        f"{path}: {leaf}" if path else leaf for path, leaf, _ in fields if isinstance(leaf, str) and leaf
    )
    draft.write(CELL_SEPARATOR.join(texts), row=line)
    owner = _label(value, _NAMING_KEYS) if isinstance(value, tuple) else ""
    for path, leaf, inner_depth in fields:
        if isinstance(leaf, list):
            for record in leaf:
                draft.enter(f"{owner}: {path}" if owner else path, depth)
                _write(record, inner_depth + 1, line, source, draft)
            draft.enter("", depth)


def _flattened(
    path: str, value: Value, depth: int, source: Source
) -> Iterator[tuple[str, str | list[Value], int]]:
    """Each plain value, and each list of records, with its dotted path and its depth."""
    if isinstance(value, tuple | list):
        source.check_nesting(depth)
    if isinstance(value, tuple):
        for key, inner in value:
            yield from _flattened(".".join(filter(None, (path, one_line(key)))), inner, depth + 1, source)
    elif not isinstance(value, list):
        yield path, _plain(value), depth
    elif path and not any(isinstance(inner, tuple | list) for inner in value):
        yield path, ", ".join(filter(None, map(_plain, value))), depth
    elif depth > 1 and not any(isinstance(inner, tuple | list) for inner in value):
        yield path, CELL_SEPARATOR.join(map(_plain, value)).strip(), depth
    else:
        yield path, value, depth


def _plain(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return one_line(value) if isinstance(value, str) else ""


def _label(fields: Fields, keys: tuple[str, ...]) -> str:
    return next((_plain(value) for wanted in keys for key, value in fields if key.lower() == wanted), "")
