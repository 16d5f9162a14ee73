"""Routes for users."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from api.dependencies import Admin, Anyone, App
from api.fields import MAX_PRINCIPALS, Body, Text
from citewell.records.users import NewUser, User
from citewell.store import users

router = APIRouter(prefix="/api", tags=["users"])


class UserFields(Body):
    name: Annotated[Text, Field(examples=["legal-bot"])]
    groups: Annotated[list[Text] | None, Field(max_length=MAX_PRINCIPALS, examples=[["legal"]])] = None
    admin: bool = False


@router.post("/users")
def create_user(app: App, _: Admin, fields: UserFields) -> NewUser:
    """Make a user. Their key is in the response, and cannot be shown again."""
    return users.create(app.database, fields.name, groups=fields.groups or (), admin=fields.admin)


@router.get("/users")
def list_users(app: App, _: Admin) -> list[User]:
    return users.list_all(app.database)


@router.get("/me")
async def who_am_i(caller: Anyone) -> User:
    """The user whose key this is."""
    return User(name=caller.name, groups=caller.groups, admin=caller.admin)
