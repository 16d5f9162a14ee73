"""What does a JSON schema ask for? A form: objects and lists, with a blank for each single value."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator, SchemaError

from citewell.errors import Invalid

# Each blank costs a search and a check.
MOST_BLANKS = 32
MOST_DEPTH = 5
MOST_ITEMS = 20
MOST_SCHEMA_CHARACTERS = 20_000

_SCALARS = ("string", "number", "integer", "boolean")
_LIMITS = {
    "enum",
    "format",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
}
# `required` is met by a null, and a default is no fact of the documents.
_IGNORED = {
    "$schema",
    "$id",
    "$defs",
    "$comment",
    "title",
    "required",
    "additionalProperties",
    "default",
    "examples",
}
_KNOWN = _LIMITS | _IGNORED | {"type", "description", "properties", "items", "maxItems"}


@dataclass(frozen=True, eq=False)
class Blank:
    """`label` is its name and its parents' as words. `limits` is its own schema."""

    label: str
    description: str
    type: str
    limits: dict[str, Any]
    is_listed: bool

    @property
    def topic(self) -> str:
        is_phrase = self.description and not self.is_a_question
        return re.sub(r"^(?i:the|an?) ", "", self.description if is_phrase else self.label)

    @property
    def is_a_question(self) -> bool:
        return self.description.endswith(("?", "？"))

    def question(self, about: str = "") -> str:
        """`about` is what the whole form is asked of, such as "the annual plan"."""
        if self.is_a_question:
            return f"{self.description[:-1]} for {about}?" if about else self.description
        if self.type == "boolean":
            return self.statement("", about).removesuffix(".") + "?"
        return f"What {'are' if self.is_listed else 'is'} the {self.topic}{about and f' of {about}'}?"

    def statement(self, value: str, about: str = "") -> str:
        """What must be true for the value to stand. A yes-or-no blank is a statement already."""
        if self.type == "boolean":
            if self.is_a_question:
                return f"{self.question(about)} Yes."
            said = re.sub(r"^(?i:whether|if|true if) ", "", self.description or self.label)
            return f"{said[0].upper()}{said[1:]}{about and f' for {about}'}."
        if self.is_a_question:
            return f"{self.question(about)} {value}."
        return f"The {self.topic}{about and f' of {about}'} {'include' if self.is_listed else 'is'} {value}."

    def allows(self, value: object) -> bool:
        return bool(Draft202012Validator(self.limits, format_checker=_FORMATS).is_valid(value))


@dataclass(frozen=True)
class Many:
    item: "Form"
    most: int


Form = Blank | Many | dict[str, "Form"]
_FORMATS = Draft202012Validator.FORMAT_CHECKER


def read_schema(schema: dict[str, Any]) -> dict[str, Form]:
    """A keyword that could not be honoured is refused by name."""
    if len(json.dumps(schema)) > MOST_SCHEMA_CHARACTERS:
        raise _refusal("", f"is longer than {MOST_SCHEMA_CHARACTERS:,} characters")
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise _refusal("", f"is no JSON schema: {error.message[:200]}") from None
    form = _Reader(schema.get("$defs", {})).read(schema, ())
    if not isinstance(form, dict):
        raise _refusal("", "must describe an object")
    return form


def blanks(form: Form) -> Iterator[Blank]:
    if isinstance(form, Blank):
        yield form
    else:
        for part in form.values() if isinstance(form, dict) else [form.item]:
            yield from blanks(part)


class _Reader:
    def __init__(self, definitions: dict[str, Any]) -> None:
        self._definitions, self._blanks = definitions, 0

    def read(self, node: Any, names: tuple[str, ...]) -> Form:
        where = ".".join(filter(None, names))
        if len(names) > MOST_DEPTH:
            raise _refusal(where, f"is nested more than {MOST_DEPTH} deep")
        node = self._plain(node, where)
        if unknown := sorted(node.keys() - _KNOWN):
            raise _refusal(where, f"uses `{unknown[0]}`, which is not supported")
        kind = _type_of(node)
        if kind == "object" and node.get("properties"):
            return {name: self.read(part, (*names, name)) for name, part in node["properties"].items()}
        if kind == "array" and "items" in node:
            described = {"description": node.get("description", "")} | self._plain(node["items"], where)
            return Many(self.read(described, (*names, "")), min(node.get("maxItems", MOST_ITEMS), MOST_ITEMS))
        if kind not in _SCALARS:
            raise _refusal(where, f"needs one `type`: {', '.join(_SCALARS)}, or an object's or array's parts")
        self._blanks += 1
        if self._blanks > MOST_BLANKS:
            raise _refusal("", f"has more than {MOST_BLANKS} values")
        is_listed = names[-1:] == ("",) or names[-2:] in (("", "name"), ("", "title"))
        limits = {key: value for key, value in node.items() if key in _LIMITS} | {"type": kind}
        return Blank(
            _label(names[:-1] if is_listed else names),
            " ".join(node.get("description", "").split()).strip("."),
            kind,
            limits,
            is_listed,
        )

    def _plain(self, node: Any, where: str) -> dict[str, Any]:
        """Without a reference or an "or null" round it, which is how pydantic writes a schema."""
        for _ in range(MOST_DEPTH):
            if not isinstance(node, dict):
                break
            if "$ref" in node:
                inner = self._definitions.get(node["$ref"].removeprefix("#/$defs/"))
            elif "anyOf" in node:
                choices = [choice for choice in node["anyOf"] if choice != {"type": "null"}]
                inner = choices[0] if len(choices) == 1 else None
            else:
                return node
            outer = {key: value for key, value in node.items() if key not in ("$ref", "anyOf")}
            node = inner | outer if isinstance(inner, dict) else None
        raise _refusal(where, "must be one type, or that and null. A `$ref` must name one of its own `$defs`")


def _label(names: tuple[str, ...]) -> str:
    """Its own name and its parents', back to the list that it is in, whose items are named in other ways."""
    own = "/".join(names).rstrip("/").rpartition("//")[2]
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_\W]", " ", own).lower().split()) or "value"


def _type_of(node: dict[str, Any]) -> str | None:
    stated = node.get("type", "object" if "properties" in node else "string" if "enum" in node else [])
    kinds = [kind for kind in ([stated] if isinstance(stated, str) else stated) if kind != "null"]
    return kinds[0] if len(kinds) == 1 else None


def _refusal(where: str, problem: str) -> Invalid:
    return Invalid(f"The schema{f' at {where!r}' if where else ''} {problem}.", code="unsupported_schema")
