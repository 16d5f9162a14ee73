"""`citewell keys`."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer
from rich.table import Table

from citewell.records.users import Key, NewKey
from citewell.transport import segment
from cli.options import JsonOption, comma_separated, open_client
from cli.output import err, plain, print_json, print_key, print_listing

group = typer.Typer(name="keys", help="Make, rotate and revoke API keys.", no_args_is_help=True)

KeyId = Annotated[str, typer.Argument(metavar="ID", help="The key's id, from `keys list`.")]
UserOption = Annotated[str | None, typer.Option(help="Another user's, if you are an administrator.")]


@group.command("list")
def list_keys(user: UserOption = None, as_json: JsonOption = False) -> None:
    """List keys, without their secrets."""
    with open_client() as client:
        keys = client.request("GET", "/api/keys", list[Key], params={"user": user} if user else {})
    if as_json:
        print_json(keys)
        return
    table = Table("id", "label", "scopes", "state", "expires", "made keys", box=None, pad_edge=False)
    for key in keys:
        ends = f"{key.expires_at:%Y-%m-%d}" if key.expires_at else "never"
        scopes = ",".join(key.scopes) + " as anyone" * key.trusted
        table.add_row(key.id, plain(key.label), scopes, key.state, ends, str(key.descendants or ""))
    print_listing(table)


@group.command()
def add(
    label: Annotated[str, typer.Argument(help="What the key is for.")],
    scopes: Annotated[str | None, typer.Option(help="Any of read,write,admin. Default: read,write.")] = None,
    days: Annotated[
        int | None, typer.Option(min=1, max=36_500, help="Let it expire after this many.")
    ] = None,
    user: UserOption = None,
    trusted: Annotated[
        bool,
        typer.Option("--trusted", help="For a chat front end: it reads as the user that a request names."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Make a key, and print it."""
    expires_at = days and (datetime.now(UTC) + timedelta(days)).isoformat()
    fields: dict[str, object] = {"label": label, "expires_at": expires_at, "user": user, "trusted": trusted}
    if scopes is not None:
        fields["scopes"] = comma_separated(scopes)
    with open_client() as client:
        key = client.request("POST", "/api/keys", NewKey, json=fields)
    print_key(key, as_json=as_json)


@group.command()
def rotate(
    key_id: KeyId,
    grace: Annotated[int, typer.Option(min=0, help="Seconds for which the old secret still works.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Replace a key with one that has a new id, and the same label, scopes and expiry."""
    with open_client() as client:
        key = client.request(
            "POST", f"/api/keys/{segment(key_id)}/rotate", NewKey, json={"grace_seconds": grace}
        )
    print_key(key, as_json=as_json)


@group.command()
def revoke(key_id: KeyId) -> None:
    """End a key, and the keys, browser sessions and surveys that were made with it."""
    with open_client() as client:
        client.send("DELETE", f"/api/keys/{segment(key_id)}")
    err.print("Revoked.")


def register(app: typer.Typer) -> None:
    app.add_typer(group)
