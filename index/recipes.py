"""Turns the model that a caller asks for into the recipe of a new generation."""

from collections.abc import Mapping
from dataclasses import replace

from citewell.errors import Forbidden
from citewell.settings import Settings
from citewell.settings.search import EMBEDDERS, embedder_named
from citewell.store.access import Caller
from citewell.store.generations import Recipe
from index.embedder import load_embedder, require_unchanged


def chosen_recipe(
    current: Recipe,
    caller: Caller,
    settings: Settings,
    model: str | None,
    prompts: Mapping[str, str | None] | None = None,
) -> Recipe:
    """`model` is a name, a folder, a preset or `default`. None keeps the present model, or its prompt."""
    name = settings.embedding_model if model == "default" else embedder_named(model or current.model)
    # Naming a model makes the server download it, or read a folder of its own.
    if not caller.admin and name not in (current.model, settings.embedding_model, *EMBEDDERS.values()):
        raise Forbidden("Only an administrator may choose a model other than the default or a preset.")
    kept = current.prompts if name == current.model else {}
    given = {role: prompt for role, prompt in (prompts or {}).items() if prompt is not None}
    recipe = load_embedder(name, settings, kept | given).recipe
    require_unchanged(recipe, settings)
    # Reindexing with the present model keeps its tuning, and naming the model returns to its own vectors.
    is_same = (recipe.revision, recipe.prompts) == (current.revision, current.prompts)
    if model is None and is_same and current.tuned and not current.tuned.withdrawn:
        return replace(current, chunker=recipe.chunker)
    return recipe
