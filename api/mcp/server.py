"""The protocol's requests, each answered as the caller of the HTTP request that carried it."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from api.mcp import prompts, resources
from api.mcp.schemas import Portable
from api.mcp.tools import checking_tools
from api.relay import overdue, question_seconds
from api.services import Services
from citewell import __version__
from citewell.errors import CitewellError
from citewell.store.access import Caller
from citewell.turns import working_for
from serving.tools import TOOLS, Reach, Result, Tool

T = TypeVar("T")
Context = ServerRequestContext[Any, Any]

_READ_ONLY = types.ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)
_log = logging.getLogger(__name__)


def create_server(app: Services) -> Server[Any]:
    handlers = _Handlers(app)
    server: Server[Any] = Server(
        "citewell",
        title="Citewell",
        version=__version__,
        instructions=prompts.INSTRUCTIONS,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
        on_list_prompts=handlers.list_prompts,
        on_get_prompt=handlers.get_prompt,
    )
    # The SDK's own spans would carry errors' messages, which can hold users' words.
    server.middleware.clear()
    return server


class _Handlers:
    def __init__(self, app: Services) -> None:
        self._database, self._metering = app.database, app.metering
        self._toolbox = replace(app.toolbox, tools=(*TOOLS, *checking_tools(app)))
        self._listed = [_described(tool) for tool in self._toolbox.tools]
        self._slots, self._seconds = app.search_slots, question_seconds(app.settings)

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=self._listed)

    async def call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        """Every failure is a result, so that the model can read it."""
        reach, cancelled = Reach(_caller(context)), threading.Event()
        try:
            with anyio.fail_after(self._seconds):
                result = await self._run(self._call, reach, params.name, params.arguments or {}, cancelled)
        except TimeoutError:
            result = Result(output=None, summary=overdue(self._seconds).message)
        except MCPError as error:
            result = Result(output=None, summary=error.message)
        finally:
            cancelled.set()
        return types.CallToolResult(
            content=[types.TextContent(text=result.text)],
            structured_content=result.output and result.output.model_dump(mode="json"),
            is_error=result.is_error,
        )

    def _call(self, reach: Reach, name: str, arguments: dict[str, Any], cancelled: threading.Event) -> Result:
        with working_for(reach.caller.id, cancelled), self._metering(reach.caller), self._slots.take():
            return self._toolbox.call(reach, name, arguments, cancelled)

    async def list_resources(
        self, context: Context, params: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        caller = _caller(context)
        with working_for(caller.id):
            return await self._run(resources.list_page, self._database, caller, params and params.cursor)

    async def list_templates(self, context: Context, params: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[resources.TEMPLATE])

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        caller = _caller(context)
        with working_for(caller.id):
            return await self._run(resources.read, self._database, caller, params.uri)

    async def list_prompts(self, context: Context, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[prompts.RESEARCH])

    async def get_prompt(
        self, context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        return await self._run(prompts.get, params.name, params.arguments or {})

    async def _run(self, work: Callable[..., T], *arguments: object) -> T:
        """In a thread, with its failure in the protocol's terms."""
        try:
            return await anyio.to_thread.run_sync(work, *arguments, abandon_on_cancel=True)
        except CitewellError as error:
            code = types.INTERNAL_ERROR if error.status >= 500 else types.INVALID_PARAMS
            raise MCPError(code, error.message, {"code": error.code}) from error
        except Exception as error:
            _log.exception("An MCP request failed")
            message = "Something went wrong on the server. Its log has the cause."
            raise MCPError(types.INTERNAL_ERROR, message) from error


def _caller(context: Context) -> Caller:
    assert context.request is not None
    caller: Caller = context.request.state.caller
    return caller


def _described(tool: Tool[Any]) -> types.Tool:
    return types.Tool(
        name=tool.name,
        title=tool.name.replace("_", " ").capitalize(),
        description=tool.description,
        input_schema=tool.input.model_json_schema(schema_generator=Portable),
        output_schema=tool.output.model_json_schema(mode="serialization", schema_generator=Portable),
        annotations=_READ_ONLY,
    )
