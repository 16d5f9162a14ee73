"""The tools, defined once for the agent and for MCP. Each reads as the caller, and none writes or sends."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from citewell.errors import Invalid, NotFound, TooLarge
from citewell.store.database import Database
from citewell.telemetry import tracing
from citewell.validation import described
from index.search import Searcher
from serving.llm.escaping import printable
from serving.tables.catalog import Tables
from serving.tools.documents import LIST_COLLECTIONS, LIST_DOCUMENTS, READ_DOCUMENT, SEARCH
from serving.tools.tables import DESCRIBE_TABLE, LIST_TABLES, RUN_QUERY
from serving.tools.tool import Context, Input, Reach, Result, Tool

__all__ = ["TOOLS", "Reach", "Result", "Tool", "Toolbox", "validate"]

TOOLS: tuple[Tool[Any], ...] = (
    LIST_COLLECTIONS,
    LIST_DOCUMENTS,
    SEARCH,
    READ_DOCUMENT,
    LIST_TABLES,
    DESCRIBE_TABLE,
    RUN_QUERY,
)


@dataclass(frozen=True)
class Toolbox:
    database: Database
    searcher: Searcher
    tables: Tables
    tools: tuple[Tool[Any], ...] = TOOLS

    def context(self, reach: Reach, cancelled: threading.Event | None = None) -> Context:
        return Context(self.database, self.searcher, self.tables, reach, cancelled or threading.Event())

    def call(
        self, reach: Reach, name: str, arguments: Mapping[str, Any], cancelled: threading.Event | None = None
    ) -> Result:
        """A mistake in the call is a result that says what to try next. Only an outage is raised."""
        context = self.context(reach, cancelled)
        try:
            tool, given = validate(self.tools, name, arguments)
            with tracing.span(f"execute_tool {tool.name}"):
                tracing.annotate(
                    {
                        "gen_ai.operation.name": "execute_tool",
                        "gen_ai.tool.name": tool.name,
                        f"{tracing.TEXT}arguments": given.model_dump_json(exclude_unset=True),
                    }
                )
                result = tool.run(context, given)
                tracing.annotate({"error.type": "tool_error" if result.is_error else None})
                return result
        except (Invalid, NotFound, TooLarge) as error:
            is_lost = error.code == "collection_not_found"
            hint = " Leave `collection` out, or call list_collections." if is_lost else ""
            return Result(output=None, summary=printable(error.message + hint))


def validate(tools: tuple[Tool[Any], ...], name: object, arguments: object) -> tuple[Tool[Any], Input]:
    """The tool of that name among `tools`, and its arguments, or else `Invalid`."""
    tool = next((tool for tool in tools if tool.name == name), None)
    if tool is None:
        raise Invalid(f"There is no tool {name!r:.60}. Use one of: {', '.join(t.name for t in tools)}.")
    try:
        return tool, tool.input.model_validate(arguments)
    except ValidationError as error:
        takes = ", ".join(tool.input.model_fields)
        raise Invalid(f"Wrong arguments ({described(error.errors())}). {tool.name} takes: {takes}.") from None
