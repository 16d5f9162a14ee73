"""The formats that a reply can take: text, or an object that a JSON schema describes."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from api.fields import Storable
from api.v1.options import Options


class Schema(Options):
    """`strict` cannot be kept to: a value that the documents don't support is null, whatever its type."""

    ignored = frozenset({"name", "description", "strict"})

    form: Annotated[dict[str, Any], Storable] | None = Field(None, alias="schema")


class Format(Schema):
    """A response has the schema beside the type, and a chat completion has it in `json_schema`."""

    type: Literal["text", "json_schema"]
    json_schema: Schema | None = None

    @property
    def wanted(self) -> dict[str, Any] | None:
        return (self.json_schema or self).form

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if (self.type == "json_schema") != (self.wanted is not None):
            raise ValueError("the type `json_schema` and a `schema` go together")
        return self
