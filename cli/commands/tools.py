"""`citewell tools`."""

from typing import Annotated

import typer
from rich.table import Table

from citewell import Client, NotFound, ToolServer
from citewell.records.tool_servers import ListedTool
from citewell.text.exact import exact_json
from cli.options import JsonOption, comma_separated, json_object, open_client
from cli.output import complain, err, out, plain, print_json, print_listing

group = typer.Typer(name="tools", help="Let the agent use the tools of MCP servers.", no_args_is_help=True)

Server = Annotated[str, typer.Argument(help="The server's name.")]
Tool = Annotated[str, typer.Argument(metavar="SERVER.TOOL")]


@group.command()
def add(
    name: Server,
    url: Annotated[str | None, typer.Argument(help="Its Streamable HTTP endpoint.")] = None,
    command: Annotated[str | None, typer.Option(help="Or its name in CITEWELL_TOOL_COMMANDS.")] = None,
    headers: Annotated[
        typer.FileText | None, typer.Option(help="A file with a JSON object, or - for standard input.")
    ] = None,
    trusted: Annotated[
        bool | None, typer.Option(help="Whether it may be sent documents' text without approval.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Register or change a server, and list its tools. Each is off until you allow it."""
    secrets = json_object(headers.read() if headers else None, "--headers")
    fields = {"url": url, "command": command, "headers": secrets, "trusted": trusted}
    with open_client() as client:
        server = client.put_tool_server(
            name, **{key: value for key, value in fields.items() if value is not None}
        )
    _report(server, as_json=as_json)


@group.command("list")
def list_tools(as_json: JsonOption = False) -> None:
    """List the servers and their tools."""
    with open_client() as client:
        servers = client.tool_servers()
    if as_json:
        print_json(servers)
        return
    for server in servers:
        _print(server)
    if not servers:
        err.print("No tool server is registered.")


@group.command()
def refresh(name: Server, as_json: JsonOption = False) -> None:
    """List a server's tools anew, and switch off any that has changed."""
    with open_client() as client:
        _report(client.tool_server(name, refresh=True), as_json=as_json)


@group.command()
def show(tool: Tool, as_json: JsonOption = False) -> None:
    """Print a tool's definition, which the model is told, and the one approved if that differs."""
    with open_client() as client:
        listed = _find(client, tool)
    if as_json:
        print_json(listed)
        return
    if listed.approved not in (None, listed.definition):
        out.print(plain(f"As approved:\n{exact_json(listed.approved)}\nNow:", "dim"), soft_wrap=True)
    out.print(plain(f"{exact_json(listed.definition)}\nFingerprint: {listed.fingerprint}"), soft_wrap=True)


@group.command()
def allow(
    tool: Tool,
    users: Annotated[str, typer.Option(help="user:NAME, group:NAME or everyone, with commas.")],
    read_only: Annotated[bool, typer.Option("--read-only", help="Vouch that it changes nothing.")] = False,
    fingerprint: Annotated[
        str | None, typer.Option(help="From `tools show`. A tool that has changed needs it.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Switch a tool on, until its definition changes."""
    with open_client() as client:
        listed = _find(client, tool)
        if listed.state == "changed" and fingerprint is None:
            raise typer.BadParameter(
                f"{tool} has changed: see `citewell tools show`.", param_hint="--fingerprint"
            )
        server = client.allow_tool(
            tool.partition(".")[0],
            listed.name,
            fingerprint=fingerprint or listed.fingerprint,
            users=comma_separated(users),
            read_only=read_only,
        )
    if as_json:
        print_json(server)
    else:
        _print(server)


@group.command()
def off(tool: Tool) -> None:
    """Switch a tool off for everyone."""
    with open_client() as client:
        client.switch_tool_off(tool.partition(".")[0], _find(client, tool).name)
    err.print("Switched off.")


@group.command()
def delete(name: Server) -> None:
    """Forget a server, its headers and its tools."""
    with open_client() as client:
        client.delete_tool_server(name)
    err.print("Deleted.")


def _find(client: Client, tool: str) -> ListedTool:
    server, _, name = tool.partition(".")
    for listed in client.tool_server(server).tools if server and name else ():
        if listed.name == name:
            return listed
    raise NotFound(f"There is no tool {tool!r}. `citewell tools list` gives their names.")


def _report(server: ToolServer, *, as_json: bool) -> None:
    if as_json:
        print_json(server)
    else:
        _print(server)
    if server.error:
        raise typer.Exit(1)


def _print(server: ToolServer) -> None:
    trust = "trusted with documents" if server.trusted else "not trusted with documents"
    out.print(plain(f"{server.name}: {server.url or f'the command {server.command}'}, {trust}", "bold"))
    table = Table("tool", "state", "marked", "users", box=None, pad_edge=False)
    for tool in server.tools:
        mark = "" if tool.approved is None else "read-only" if tool.read_only else "action"
        table.add_row(
            plain(f"{server.name}.{tool.name}"),
            tool.state,
            mark,
            plain(tool.problem or ", ".join(tool.users)),
        )
    if server.tools:
        print_listing(table)
    if server.error:
        complain(server.error)


def register(app: typer.Typer) -> None:
    app.add_typer(group)
