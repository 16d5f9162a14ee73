"""Writes JSON for a person to approve, so that nothing in it is out of sight."""

import json

import regex

_UNSEEN = regex.compile(r"(?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]")


def exact_json(value: object) -> str:
    """Indented, with each character escaped that is invisible, or that reorders a line."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return str(_UNSEEN.sub(lambda found: json.dumps(found[0])[1:-1], text))
