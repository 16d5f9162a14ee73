"""The kinds of field that requests share, each with its limit."""

import itertools
import json
import math
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from citewell.errors import Invalid
from citewell.links import MAX_URL_CHARACTERS, as_link
from citewell.validation import Bounded, exact_float

MAX_METADATA_BYTES = 64 * 1024
MAX_METADATA_DEPTH = 16
MAX_PRINCIPALS = 1000
# More than fit in any filter, schema or metadata of a legal length.
MAX_VALUES = 100_000

_SURROGATE = re.compile("[\ud800-\udfff]")


class Body(Bounded):
    """A misspelt field is refused: ignoring `reader` would leave a document open to everyone."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


def storable(value: Any) -> Any:
    """A JSON value without what Postgres cannot hold: NULs are dropped and lone surrogates replaced."""
    return _storable(value, 0, itertools.count(1))


def _storable(value: Any, depth: int, seen: Iterator[int]) -> Any:
    if next(seen) > MAX_VALUES:
        raise ValueError(f"it holds more than {MAX_VALUES:,} values")
    if depth > MAX_METADATA_DEPTH:
        raise ValueError(f"it is nested more than {MAX_METADATA_DEPTH} deep")
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value.replace("\0", ""))
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{value} is not a JSON number")
    if isinstance(value, list):
        return [_storable(item, depth + 1, seen) for item in value]
    if isinstance(value, dict):
        return {storable(key): _storable(item, depth + 1, seen) for key, item in value.items()}
    return value


def parse_json(text: str | bytes, where: str) -> object:
    """JSON that came inside a field or a line. `where` opens the error's message."""
    try:
        return json.loads(text, parse_float=exact_float)
    except Invalid as error:
        raise Invalid(where + error.message, code=error.code) from None
    except (ArithmeticError, ValueError, RecursionError) as error:
        raise Invalid(f"{where}this is not JSON ({error}).") from None


def _small(metadata: dict[str, Any]) -> dict[str, Any]:
    if len(json.dumps(metadata, ensure_ascii=False).encode()) > MAX_METADATA_BYTES:
        raise ValueError(f"it is larger than {MAX_METADATA_BYTES // 1024} KB")
    return metadata


def _link(url: str) -> str:
    if link := as_link(url):
        return link
    raise ValueError(
        f"it must be an http or https URL of up to {MAX_URL_CHARACTERS:,} characters, with no login"
    )


Storable = BeforeValidator(storable)
Text = Annotated[str, Storable]
Link = Annotated[Text, AfterValidator(_link)]
Metadata = Annotated[dict[str, Any], Storable, AfterValidator(_small)]
Principals = Annotated[
    list[Text], Field(max_length=MAX_PRINCIPALS, examples=[["user:legal-bot", "group:legal"]])
]
