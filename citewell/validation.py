"""Validates outside input at a bounded cost, and says what is wrong with it in plain words."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any

from pydantic import BaseModel, GetCoreSchemaHandler, model_validator
from pydantic_core import CoreSchema

from citewell.errors import Invalid

PROBLEMS_SHOWN = 5

# What pydantic puts in a location for each member of a union, such as `function-before[...]` or `list[str]`.
_UNION_MEMBER = re.compile(r"[a-z-]+\[.*\]|(?:constrained-)?(?:str|int|float|bool)", re.DOTALL)

# Pydantic's own words are a Python programmer's: "Input should be a valid dictionary".
_PLAIN = {
    "missing": "it is required",
    "extra_forbidden": "there is no such field",
    **dict.fromkeys(
        ("dict_type", "model_type", "model_attributes_type", "dataclass_type"), "it must be a JSON object"
    ),
    **dict.fromkeys(("list_type", "tuple_type", "set_type"), "it must be a list"),
    "string_type": "it must be text",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "it must be a whole number"),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "it must be a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "it must be true or false"),
    **dict.fromkeys(("uuid_type", "uuid_parsing"), "it must be an id"),
    **dict.fromkeys(
        ("date_type", "date_parsing", "date_from_datetime_parsing", "date_from_datetime_inexact"),
        "it must be a date, such as 2026-03-31",
    ),
    **dict.fromkeys(
        ("datetime_type", "datetime_parsing", "datetime_from_date_parsing", "timezone_aware"),
        "it must be a time with its zone, such as 2026-03-31T17:00:00Z",
    ),
}
# Digits enough for any double, which is how some programs print one.
_DOUBLE_DIGITS = 17


def _stop_at_first_bad_item(schema: Any) -> None:
    if isinstance(schema, dict):
        if schema.get("type") in ("list", "tuple", "set", "dict"):
            schema["fail_fast"] = True
        is_schema = isinstance(schema.get("type"), str)  # Otherwise it is a model's fields, by name.
        schema = [part for key, part in schema.items() if not (is_schema and key in ("default", "metadata"))]
    if isinstance(schema, list | tuple):
        for part in schema:
            _stop_at_first_bad_item(part)


class Bounded(BaseModel):
    """A model that finds few problems in any input, since each costs a kilobyte to describe."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        _stop_at_first_bad_item(schema)
        return schema

    @model_validator(mode="before")
    @classmethod
    def _few_unknown_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict) or len(given) <= len(cls.model_fields) + PROBLEMS_SHOWN:
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        unknown = islice((name for name in given if name not in known), PROBLEMS_SHOWN)
        return {name: given[name] for name in (*known, *unknown) if name in given}


def described(problems: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's problems as one message. It names the fields and their limits, and never their values."""
    found = [(_field(problem), problem) for problem in problems[: 4 * PROBLEMS_SHOWN]]
    # Where a value has one of a union's types and is still wrong, the other types are beside the point.
    fitting = [field for field, problem in found if not problem["type"].endswith("_type")]
    lines = (
        f"{field}: {_fault(problem)}"
        for field, problem in found
        if not problem["type"].endswith("_type")
        or not any(f"{each}.".startswith(f"{field}.") for each in fitting)
    )
    return "; ".join(islice(dict.fromkeys(lines), PROBLEMS_SHOWN))


def _field(problem: Mapping[str, Any]) -> str:
    parts = [ascii(part).strip("'") for part in problem["loc"]]
    own = parts[-1:] if problem["type"] == "extra_forbidden" else []
    path = [part for part in parts[: len(parts) - len(own)] if not _UNION_MEMBER.fullmatch(part)]
    return ".".join(part[:60] for part in (*path, *own)) or "value"


def _fault(problem: Mapping[str, Any]) -> str:
    kind, facts, given = problem["type"], problem.get("ctx", {}), problem.get("input")
    unit = "character" if isinstance(given, str) else "item"
    if kind in ("too_long", "string_too_long"):
        size = f"{len(given):,}" if isinstance(given, str | list | dict) else "too many"
        return f"it has {size} {unit}s, and the limit is {facts['max_length']:,}"
    if kind in ("too_short", "string_too_short"):
        return f"it needs at least {facts['min_length']:,} {unit}{'s' * (facts['min_length'] > 1)}"
    if kind == "string_pattern_mismatch" and facts["pattern"] == r"\S":
        return "it is blank"
    said = str(problem["msg"]).removeprefix("Value error, ")
    return _PLAIN.get(kind) or re.sub(r"^(?:Input|String) should", "it must", said)


def exact_float(written: str) -> float:
    """As the `parse_float` of JSON that is stored. Whole numbers never come here, and are always exact."""
    number = float(written)
    if repr(number) == written:
        return number
    exact = Decimal(written)
    digits = len("".join(map(str, exact.as_tuple().digits)).rstrip("0")) or 1
    if exact not in (Decimal(repr(number)), Decimal(f"{number:.{min(digits, _DOUBLE_DIGITS) - 1}e}")):
        raise Invalid(
            f"The number {written:.60} would be rounded to {number!r}. Write it as text, in quotes.",
            code="inexact_number",
        )
    return number
