"""`citewell users`."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer
from rich.table import Table

from citewell.records.users import User
from citewell.transport import segment
from cli.options import JsonOption, comma_separated, open_client
from cli.output import plain, print_json, print_key, print_listing

group = typer.Typer(name="users", help="Manage users. For administrators.", no_args_is_help=True)


@group.command()
def add(
    name: Annotated[str, typer.Argument(help="The new user's name.")],
    groups: Annotated[list[str] | None, typer.Option("--group", "-g", help="A group to join.")] = None,
    admin: Annotated[bool, typer.Option("--admin", help="Make them an administrator.")] = False,
    scopes: Annotated[
        str | None, typer.Option(help="Their key's: any of read,write,admin.", show_default="your key's")
    ] = None,
    days: Annotated[
        int | None, typer.Option(min=1, max=36_500, help="Let their key expire after this many.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a user, and print their key."""
    with open_client() as client:
        user = client.create_user(
            name,
            groups=groups or (),
            admin=admin,
            scopes=None if scopes is None else comma_separated(scopes),
            expires_at=datetime.now(UTC) + timedelta(days) if days else None,
        )
    print_key(user, as_json=as_json)


@group.command("list")
def list_users(as_json: JsonOption = False) -> None:
    """List every user."""
    with open_client() as client:
        users = client.request("GET", "/api/users", list[User])
    if as_json:
        print_json(users)
    else:
        print_listing(_table(users))


@group.command("set")
def set_user(
    name: Annotated[str, typer.Argument(help="The user.")],
    groups: Annotated[
        str | None, typer.Option(help="Their groups beside the provider's, with commas. Empty for none.")
    ] = None,
    admin: Annotated[bool | None, typer.Option(help="Whether they are an administrator.")] = None,
    disabled: Annotated[
        bool | None, typer.Option("--disable/--enable", help="A disabled user's keys stop working.")
    ] = None,
    daily_tokens: Annotated[
        str | None, typer.Option(metavar="N|default", help="Their budget of an LLM's tokens for each day.")
    ] = None,
) -> None:
    """Change a user. What you leave out is kept."""
    fields: dict[str, object] = {
        "groups": None if groups is None else comma_separated(groups),
        "admin": admin,
        "disabled": disabled,
    }
    if daily_tokens is not None:
        if daily_tokens != "default" and not daily_tokens.isdecimal():
            raise typer.BadParameter("give a whole number, or `default`.", param_hint="--daily-tokens")
        fields["daily_tokens"] = None if daily_tokens == "default" else int(daily_tokens)
    with open_client() as client:
        print_listing(_table([client.request("PATCH", f"/api/users/{segment(name)}", User, json=fields)]))


def _table(users: list[User]) -> Table:
    table = Table("name", "groups", "", box=None, pad_edge=False)
    for user in users:
        marks = {"administrator": user.admin, "disabled": user.disabled, "single sign-on": user.external}
        held = [mark for mark, holds in marks.items() if holds]
        held += [] if user.daily_tokens is None else [f"{user.daily_tokens:,} tokens a day"]
        table.add_row(plain(user.name), plain(", ".join(user.groups)), ", ".join(held))
    return table


def register(app: typer.Typer) -> None:
    app.add_typer(group)
