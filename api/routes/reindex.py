"""Routes that change a collection's embedder while it goes on serving."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import Field

from api.dependencies import App, Reader, Writer
from api.fields import Body, Text
from api.services import Services
from citewell.records.reindexing import Reindexing, TrialGeneration
from citewell.store import reindexing, trial_generations
from citewell.store.access import Caller
from citewell.store.generations import Recipe
from index.recipes import chosen_recipe

router = APIRouter(prefix="/api/collections/{name}/reindex", tags=["collections"])

Prompt = Annotated[Text, Field(max_length=500)]
GenerationId = Annotated[int, Path(ge=1, lt=2**63)]


class Reindex(Body):
    model: Annotated[Text, Field(min_length=1, max_length=512, examples=["multilingual"])] | None = None
    """A sentence-transformers name or folder, a preset or `default`. Left out, the present model."""
    query_prompt: Prompt | None = None
    """Put before each query, in place of the model's own prompt."""
    passage_prompt: Prompt | None = None


@router.get("")
def get_reindexing(app: App, caller: Reader, name: str) -> Reindexing:
    return reindexing.status(app.database, caller, name)


@router.post("", status_code=202)
def start_reindexing(app: App, caller: Writer, name: str, body: Reindex) -> Reindexing:
    """Cut and embed every document again, then switch. With nothing to change, nothing is done."""
    reindexing.start(app.database, caller, name, _recipe_from(app, caller, body))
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


@router.get("/trials")
def list_trial_generations(app: App, caller: Reader, name: str) -> list[TrialGeneration]:
    return trial_generations.list_all(app.database, caller, name)


@router.post("/trials", status_code=202)
def start_trial_generation(app: App, caller: Writer, name: str, body: Reindex) -> TrialGeneration:
    """Embed every document with another model, and don't switch. The result is kept for a week."""
    generation = trial_generations.start(app.database, caller, name, _recipe_from(app, caller, body))
    app.nudger.nudge(reindexing.JOB)
    return trial_generations.status(app.database, caller, name, generation)


@router.get("/trials/{generation}")
def get_trial_generation(app: App, caller: Reader, name: str, generation: GenerationId) -> TrialGeneration:
    return trial_generations.status(app.database, caller, name, generation)


@router.post("/trials/{generation}/adopt", status_code=202)
def adopt_trial_generation(app: App, caller: Writer, name: str, generation: GenerationId) -> Reindexing:
    """Switch to it, once it has caught up."""
    trial_generations.adopt(app.database, caller, name, generation)
    app.nudger.nudge(reindexing.JOB)
    return reindexing.status(app.database, caller, name)


@router.delete("/trials/{generation}", status_code=204)
def drop_trial_generation(app: App, caller: Writer, name: str, generation: GenerationId) -> None:
    trial_generations.drop(app.database, caller, name, generation)


def _recipe_from(app: Services, caller: Caller, body: Reindex) -> Callable[[Recipe], Recipe]:
    prompts = {"query": body.query_prompt, "document": body.passage_prompt}
    return lambda current: chosen_recipe(current, caller, app.settings, body.model, prompts)
