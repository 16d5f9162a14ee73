"""Starts a trial: checks what it asks for, and has the collection embedded with any model that it tries."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from citewell.errors import Invalid
from citewell.records.collection_settings import Variant
from citewell.records.runs import CURRENT, Run
from citewell.records.suites import Suite
from citewell.settings import Settings
from citewell.store import trial_generations, trials
from citewell.store.access import Caller
from citewell.store.database import Database
from evals.kind import kind_of
from index.recipes import chosen_recipe


def start(
    database: Database,
    caller: Caller,
    settings: Settings,
    suite: Suite,
    options: Mapping[str, Any],
    variants: Sequence[Variant],
) -> Run:
    """Embedding a collection is dear, so whatever would refuse the trial is asked first."""
    _check(suite, options, variants)
    if same := trials.rejoin(database, caller, suite.id, options, variants):
        return same

    def built(variant: Variant) -> Variant:
        recipe_from = partial(chosen_recipe, caller=caller, settings=settings, model=variant.model)
        return replace(
            variant, generation=trial_generations.start(database, caller, suite.collection, recipe_from)
        )

    ready = [built(variant) if variant.model else variant for variant in variants]
    return trials.start(database, caller, suite.id, options, ready)


def is_waiting(database: Database, caller: Caller, run: Run) -> bool:
    """Whether a generation that the run will search is still being built."""
    ids = filter(None, (variant.generation for variant in run.variants))
    unbuilt = [
        s
        for s in (trial_generations.status(database, caller, run.collection, id) for id in ids)
        if not s.ready
    ]
    for each in unbuilt:
        if each.error:
            raise Invalid(f"The collection could not be embedded with {each.model}: {each.error.message}")
    return bool(unbuilt)


def _check(suite: Suite, options: Mapping[str, Any], variants: Sequence[Variant]) -> None:
    kind, names = kind_of(suite.kind), [CURRENT]
    if lasting := options.keys() - set(kind.passing):
        raise Invalid(f"`{min(lasting)}` belongs to the suite. One run may change {', '.join(kind.passing)}.")
    if variants and ({**suite.options, **options}.get("arms") or [""])[0] == "model":
        raise Invalid("The arm `model` does not ask the collection, so no variant would change it.")
    for variant in variants:
        if not (variant.settings or variant.model):
            raise Invalid("A variant needs `settings` or a `model`.")
        if idle := variant.settings.keys() - set(kind.settings):
            raise Invalid(f"`{min(idle)}` does not change a search. Try it on a grounding suite.")
        if variant.name in names:
            raise Invalid(f"Two arms are called {variant.name!r}. Give one another `name`.")
        names.append(variant.name)
    if len({variant.model for variant in variants if variant.model}) > trial_generations.MOST_TRIALS:
        raise Invalid(f"A trial can have at most {trial_generations.MOST_TRIALS} other embedders.")
