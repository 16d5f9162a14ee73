"""Reads an outside tool's definition, and checks arguments against it."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import regex
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from mcp_types import Tool
from referencing import Registry
from referencing.exceptions import Unresolvable

from citewell.errors import Invalid
from citewell.store.tool_servers import TOOL_NAME, Listing, OutsideTool, Registration
from serving.llm.escaping import printable

MOST_DEFINITION_CHARACTERS = 16_000
MOST_ARGUMENT_CHARACTERS = 16_000
PATTERN_SECONDS = 0.5
_APPROVED = {"name", "title", "description", "input_schema", "output_schema", "annotations"}


def listing_of(server: Registration, tool: Tool) -> Listing:
    """The fingerprint covers all that an administrator judges the tool by, and where it is served."""
    definition = tool.model_dump(mode="json", by_alias=True, include=_APPROVED, exclude_none=True)
    fingerprint = hashlib.sha256(json.dumps([server.location, definition], sort_keys=True).encode())
    problem = _problem(definition)
    return Listing(
        name=printable(tool.name)[:128],
        definition={} if problem else definition,
        fingerprint=fingerprint.hexdigest(),
        problem=problem,
    )


def parameters_of(tool: OutsideTool) -> dict[str, dict[str, Any]]:
    """Each one's `description` for a model, with its other rules, and its `type` if that is plain."""
    shared = {key: tool.schema[key] for key in ("$defs", "definitions") if key in tool.schema}
    parameters = {}
    for name, given in tool.schema.get("properties", {}).items():
        spec = given if isinstance(given, dict) else {}
        rules = {key: value for key, value in spec.items() if key not in ("title", "description")}
        said = json.dumps(rules, ensure_ascii=False)
        said += f" {json.dumps(shared, ensure_ascii=False)}" if '"$ref"' in said else ""
        kind = (
            {"type": spec["type"]} if spec.get("type") in ("string", "integer", "number", "boolean") else {}
        )
        parameters[name] = {"description": printable(f"{spec.get('description', '')} {said}"), **kind}
    return parameters


def check_arguments(tool: OutsideTool, arguments: dict[str, Any]) -> None:
    """Raises `Invalid`. An argument that the schema does not name is refused, unless it asks for others."""
    if len(json.dumps(arguments, ensure_ascii=False)) > MOST_ARGUMENT_CHARACTERS:
        raise Invalid(f"The arguments are longer than {MOST_ARGUMENT_CHARACTERS:,} characters.")
    dialect = validators.extend(_dialect(tool.schema), {"pattern": _pattern})
    is_composed = tool.schema.keys() & {"$ref", "allOf", "anyOf", "oneOf"}
    schema = tool.schema if is_composed else {"additionalProperties": False, **tool.schema}
    try:
        # With a registry of its own, it fetches no `$ref`.
        error = best_match(dialect(schema, registry=Registry()).iter_errors(arguments))
    except (Unresolvable, RecursionError, TimeoutError, regex.error, ValueError):
        raise Invalid(f"The arguments cannot be checked against the schema of {tool.name}.") from None
    if error:
        takes = ", ".join(tool.schema.get("properties", ())) or "nothing"
        fault = f"{error.json_path.removeprefix('$.')}: {error.message}".removeprefix("$: ")
        raise Invalid(
            f"Wrong arguments ({fault:.300}). {tool.name} takes: {takes}.", code="invalid_arguments"
        )


def _problem(definition: dict[str, Any]) -> str | None:
    text = json.dumps(definition, ensure_ascii=False)
    if not TOOL_NAME.fullmatch(definition["name"]):
        return "Its name must be up to 128 letters, digits and _ . / -"
    if len(text) > MOST_DEFINITION_CHARACTERS or "\\u0000" in text:
        return f"Its definition is over {MOST_DEFINITION_CHARACTERS:,} characters, or holds a NUL."
    try:
        # The check of formats would refuse patterns that only Python's `re` cannot read.
        _dialect(definition["inputSchema"]).check_schema(definition["inputSchema"], format_checker=None)
    except (SchemaError, RecursionError, TypeError):
        return "Its input schema is not a valid JSON schema."
    return None


def _dialect(schema: dict[str, Any]) -> Any:
    return validators.validator_for(schema, default=Draft202012Validator)


def _pattern(validator: object, pattern: str, value: object, schema: object) -> Iterator[ValidationError]:
    """As the standard keyword, with a limit on time: the pattern is a server's, and the value a model's."""
    if isinstance(value, str) and not regex.search(pattern, value, timeout=PATTERN_SECONDS):
        yield ValidationError(f"{value!r} does not match {pattern!r}")
