"""`citewell users`."""

from typing import Annotated

import typer

from cli.options import JsonOption, open_client
from cli.output import err, plain, print_json

group = typer.Typer(name="users", help="Manage users. For administrators.", no_args_is_help=True)


@group.command()
def add(
    name: Annotated[str, typer.Argument(help="The new user's name.")],
    groups: Annotated[list[str] | None, typer.Option("--group", "-g", help="A group to join.")] = None,
    admin: Annotated[bool, typer.Option("--admin", help="Make them an administrator.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Make a user, and print their key."""
    with open_client() as client:
        user = client.create_user(name, groups=groups or (), admin=admin)
    if as_json:
        print_json(user)
    else:
        err.print(plain(f"This is the key of {user.name}. It cannot be shown again."))
        print(user.key)


def register(app: typer.Typer) -> None:
    app.add_typer(group)
