"""Routes that change a collection's embedder while it goes on serving."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from api.dependencies import App, Reader, Writer
from api.fields import Body, Text
from citewell.errors import Forbidden
from citewell.records.reindexing import Reindexing
from citewell.settings.search import MULTILINGUAL_EMBEDDER, embedder_named
from citewell.store import reindexing
from citewell.store.generations import Recipe
from index.embedder import load_embedder, require_unchanged

router = APIRouter(prefix="/api/collections/{name}/reindex", tags=["collections"])

Prompt = Annotated[Text, Field(max_length=500)]


class Reindex(Body):
    model: Annotated[Text, Field(min_length=1, max_length=512, examples=["multilingual"])] | None = None
    """A sentence-transformers name or folder, `multilingual` or `default`. Left out, the present model."""
    query_prompt: Prompt | None = None
    """Put before each query, in place of the model's own prompt."""
    passage_prompt: Prompt | None = None


@router.get("")
def get_reindexing(app: App, caller: Reader, name: str) -> Reindexing:
    return reindexing.status(app.database, caller, name)


@router.post("", status_code=202)
def start_reindexing(app: App, caller: Writer, name: str, body: Reindex) -> Reindexing:
    """Cut and embed every document again, then switch. With nothing to change, nothing is done."""

    def recipe_from(current: Recipe) -> Recipe:
        asked = body.model or current.model
        model = app.settings.embedding_model if asked == "default" else embedder_named(asked)
        # Naming a model makes the server download it, or read a folder of its own.
        if not caller.admin and model not in (
            current.model,
            app.settings.embedding_model,
            MULTILINGUAL_EMBEDDER,
        ):
            raise Forbidden(
                "Only an administrator may choose a model other than the default or 'multilingual'."
            )
        given = {"query": body.query_prompt, "document": body.passage_prompt}
        prompts = dict(current.prompts) if model == current.model else {}
        prompts |= {role: prompt for role, prompt in given.items() if prompt is not None}
        recipe = load_embedder(model, app.settings, prompts).recipe
        require_unchanged(recipe, app.settings)
        return recipe

    reindexing.start(app.database, caller, name, recipe_from)
    app.nudger.nudge(reindexing.JOB)
    return reindexing.status(app.database, caller, name)


@router.post("/rollback", status_code=202)
def roll_back(app: App, caller: Writer, name: str) -> Reindexing:
    """Return to the previous model. Only what was uploaded since the switch is embedded."""
    reindexing.roll_back(app.database, caller, name)
    app.nudger.nudge(reindexing.JOB)
    return reindexing.status(app.database, caller, name)


@router.delete("")
def cancel_reindexing(app: App, caller: Writer, name: str) -> Reindexing:
    reindexing.cancel(app.database, caller, name)
    return reindexing.status(app.database, caller, name)
