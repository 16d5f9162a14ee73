"""Routes for attached databases, which only administrators may see."""

from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import Field

from api.dependencies import Admin, App
from api.fields import Body, Principals, Text
from api.requests import note
from citewell.records.databases import AttachedDatabase, DatabaseTest
from citewell.store import attachments

router = APIRouter(prefix="/api", tags=["databases"])

_ONE = "/collections/{name}/databases/{database}"

Name = Annotated[Text, Field(min_length=1, max_length=400)]
Names = Annotated[tuple[Name, ...], Field(max_length=2000)]
Line = Annotated[Text, Field(min_length=1, max_length=2000)]


class DatabaseFields(Body):
    """A field that is left out is kept."""

    url: Line | None = Field(None, examples=["sqlite:////srv/shop.db"])
    """Or `postgresql://USER:PASSWORD@HOST/NAME`. Its password is never shown again."""
    tables: Names | None = None
    """Those that may be read; by default, all that the account can."""
    readers: Principals | None = Field([])
    """Who, among the collection's readers, may query it: at first no one, and with `null` all."""
    columns: dict[Name, Annotated[Names, Field(min_length=1)]] = Field({}, max_length=2000)
    """By table, the only columns that may be read."""
    row_rules: dict[Name, Line] = Field({}, max_length=2000, examples=[{"orders": "customer = :user"}])
    """By table, a SQL condition on the rows that a caller sees. It may use `:user` and `IN (:groups)`."""
    exempt: Principals = Field([])
    """Whom the row rules do not bind."""
    notes: dict[Name, Line] = Field({}, max_length=5000)
    """What a `table` or a `table.column` means, for the model."""


@router.get("/admin/databases")
def list_databases(app: App, _: Admin) -> list[AttachedDatabase]:
    """The databases of all collections."""
    return [each.shown() for each in attachments.list_all(app.database)]


@router.put(_ONE)
def put_database(
    app: App, caller: Admin, request: Request, name: str, database: str, fields: DatabaseFields
) -> AttachedDatabase:
    """Attach or change a database. It is connected to first, unless only `readers` or `exempt` change."""
    attached = app.toolbox.tables.databases.attach(
        caller, name, database, fields.model_dump(exclude_unset=True)
    )
    note(request, **{key: value for key, value in vars(attached).items() if key not in ("name", "notes")})
    return attached


@router.get(_ONE)
def get_database(app: App, caller: Admin, name: str, database: str) -> AttachedDatabase:
    return attachments.get(app.database, caller, name, database).shown()


@router.delete(_ONE, status_code=204)
def delete_database(app: App, caller: Admin, name: str, database: str) -> None:
    """Detach it, and purge its rows from stored answers. Nothing changes in the database itself."""
    attachments.delete(app.database, caller, name, database)


@router.post(f"{_ONE}/test")
def test_database(app: App, caller: Admin, name: str, database: str) -> DatabaseTest:
    """Connect, try each row rule, and list what may be read."""
    return app.toolbox.tables.databases.test(caller, attachments.get(app.database, caller, name, database))
