"""Routes for collections."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import Field

from api.collection_settings import SettingsFields
from api.dependencies import App, Reader, Writer
from api.etags import IfMatch, tagged
from api.fields import Body, Principals, Text
from api.requests import note
from citewell.errors import Conflict, Forbidden
from citewell.records.documents import KEEP, Collection, Contents
from citewell.settings.search import EMBEDDERS, embedder_named
from citewell.store import collections, grants
from citewell.store.generations import Recipe
from index.embedder import load_embedder

router = APIRouter(prefix="/api/collections", tags=["collections"])


class CollectionFields(Body):
    """A field that is left out is kept."""

    readers: Principals | None = None
    """`user:NAME`, `group:NAME`, or `everyone` for any user who has signed in."""
    writers: Principals | None = None
    """Writers can read as well."""
    language: Annotated[Text, Field(max_length=32, examples=["german"])] | None = None
    """The language whose stemmer keyword search uses."""
    model: Annotated[Text, Field(max_length=512)] | None = None
    """The embedder of a new collection. A preset is open to all, and other models to administrators."""
    unlisted: bool | None = None
    """Leave the collection out of lists."""
    owner: Text | None = None
    """Hand the collection over. The old owner keeps only what `readers` and `writers` give them."""
    settings: SettingsFields | None = None
    """How it is searched and answered from. Only its owner may change them."""


@router.get("")
def list_collections(app: App, caller: Reader, unlisted: bool = False) -> list[Collection]:
    """The collections that the caller can read; with `unlisted`, those too."""
    return collections.list_visible(app.database, caller, unlisted=unlisted)


@router.put("/{name}")
def put_collection(
    app: App,
    caller: Writer,
    request: Request,
    response: Response,
    name: str,
    fields: CollectionFields | None = None,
    if_match: IfMatch = None,
) -> Collection:
    """Make a collection, private to its maker, or change its settings or whom it is shared with."""
    fields = fields or CollectionFields()
    given = fields.model_fields_set
    model = embedder_named(fields.model or app.settings.embedding_model)

    def recipe() -> Recipe:
        # Naming a model makes the server download it, or read a folder of its own.
        if model not in (app.settings.embedding_model, *EMBEDDERS.values()) and not caller.admin:
            raise Forbidden("Only an administrator may choose a collection's model.")
        return load_embedder(model, app.settings).recipe

    collection = collections.put(
        app.database,
        caller,
        name,
        recipe=recipe,
        readers=(fields.readers or []) if "readers" in given else KEEP,
        writers=(fields.writers or []) if "writers" in given else KEEP,
        language=fields.language if "language" in given else KEEP,
        unlisted=KEEP if fields.unlisted is None else fields.unlisted,
        owner=fields.owner or KEEP,
        settings=fields.settings.changes(app.settings) if fields.settings else KEEP,
        if_match=if_match,
    )
    note(request, **fields.model_dump(exclude_unset=True))
    if fields.model and model != collection.model:
        raise Conflict(f"{name!r} uses {collection.model!r}. Reindex it to change that.", code="other_model")
    return tagged(response, grants.with_collection_warnings(app.database, collection))


@router.get("/{name}")
def get_collection(app: App, caller: Reader, response: Response, name: str) -> Collection:
    collection = collections.get(app.database, caller, name)
    return tagged(response, grants.with_collection_warnings(app.database, collection))


@router.get("/{name}/contents")
def get_contents(app: App, caller: Reader, name: str) -> Contents:
    """How many documents deleting the collection would destroy. Only its owner may ask."""
    return collections.contents(app.database, caller, name)


@router.delete("/{name}", status_code=204)
def delete_collection(app: App, caller: Writer, name: str, if_match: IfMatch = None) -> None:
    """Delete the collection with its documents and answers. Only its owner may."""
    collections.delete(app.database, caller, name, if_match=if_match)
