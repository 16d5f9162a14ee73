"""Routes for users and groups."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import AwareDatetime, Field

from api.dependencies import Admin, Anyone, App, Writer
from api.etags import IfMatch
from api.fields import MAX_PRINCIPALS, Body, Text
from api.requests import note
from citewell.records.users import Group, NewUser, Scope, User
from citewell.settings.operations import MAX_DAILY_TOKENS
from citewell.store import grants, users

router = APIRouter(prefix="/api", tags=["users"])

Groups = Annotated[list[Text], Field(max_length=MAX_PRINCIPALS, examples=[["legal"]])]


class UserFields(Body):
    name: Annotated[Text, Field(examples=["legal-bot"])]
    groups: Groups | None = None
    admin: bool = False
    scopes: Annotated[list[Scope], Field(min_length=1, max_length=3)] | None = None
    """Those of their first key; by default, those of the caller's."""
    expires_at: AwareDatetime | None = None
    """When their first key ends. It never outlives the caller's, and is revoked with it."""


class UserEdit(Body):
    """A field that is left out is kept."""

    groups: Groups | None = None
    """Those that are set by hand. The identity provider's stay."""
    admin: bool | None = None
    disabled: bool | None = None
    """A disabled user's keys, sessions and tokens stop working. Their collections stay."""
    daily_tokens: Annotated[int, Field(ge=0, le=MAX_DAILY_TOKENS, strict=True)] | None = None
    """How many of an LLM's tokens they may use in a day. `null` leaves it to CITEWELL_DAILY_TOKENS."""


@router.post("/users")
def create_user(app: App, caller: Admin, request: Request, fields: UserFields) -> NewUser:
    """Make a user. Their key is in the response, and cannot be shown again."""
    user = users.create(
        app.database,
        fields.name,
        groups=fields.groups or (),
        admin=fields.admin,
        scopes=fields.scopes,
        expires_at=fields.expires_at,
        by=caller,
    )
    note(request, **fields.model_dump(mode="json", exclude_none=True))
    return user


@router.get("/users")
def list_users(app: App, _: Admin) -> list[User]:
    return users.list_all(app.database)


@router.patch("/users/{name}")
def edit_user(
    app: App, caller: Admin, request: Request, name: Text, fields: UserEdit, if_match: IfMatch = None
) -> User:
    budget = fields.model_dump(include={"daily_tokens"}, exclude_unset=True)
    standing = fields.model_dump(exclude={"daily_tokens"})
    user = users.edit(app.database, caller, name, **standing, **budget, if_match=if_match)
    note(request, **fields.model_dump(exclude_none=True) | budget)
    return user


@router.get("/groups")
def list_groups(app: App, _: Admin) -> list[Group]:
    """A group exists for as long as it has a member."""
    return users.list_groups(app.database)


@router.get("/principals")
def suggest_principals(
    app: App, _: Writer, q: Annotated[Text, Query(min_length=1, max_length=300, examples=["leg"])]
) -> list[str]:
    """Up to ten users and groups whose names hold `q`, as entries for `readers` and `writers`."""
    return grants.suggest(app.database, q)


@router.get("/me")
async def who_am_i(caller: Anyone) -> User:
    """The user whose key this is."""
    return User(name=caller.name, groups=caller.groups, admin=caller.admin, daily_tokens=caller.daily_tokens)
