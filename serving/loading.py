"""Loads the models that answers need, and says which those are."""

import logging
import threading

from citewell.errors import Unavailable
from citewell.settings import Settings
from index.embedder import load_embedder
from index.inference import Prepared, Task, is_prepared, load_model, prepare_model
from serving.checking import Checker, checker_weights
from serving.fitted import load_weights
from serving.quoting.quoter import Quoter
from serving.quoting.weighing import Weigher
from serving.tables.synonyms import Synonyms


def load_quoter(settings: Settings) -> Quoter:
    *weighing, judge = (load_model(name, task, settings, int8=True) for name, task in _quoting(settings))
    return Quoter(Weigher(*weighing), judge, load_weights(settings.answer_weights))


def load_synonyms(settings: Settings, checker: Checker) -> Synonyms:
    """The bars for synonyms were chosen with the quick model, so it is used where there is one."""
    entailment = checker.quick or checker.model
    embedder = load_embedder(settings.embedding_model, settings)
    return Synonyms(embedder, lambda said, term: entailment.weigh(said, term).support)


def fetch_models(settings: Settings, *, to_start: bool = False) -> list[Prepared]:
    """Download and export whatever is missing, with progress on stderr. Once done, this needs no network.

    `to_start` leaves out what `fetch_in_background` will fetch.
    """
    later = _can_wait(settings) if to_start else []
    needed = [(name, task, int8) for name, task, int8 in _needed(settings) if (name, task) not in later]
    return [prepare_model(name, task, settings, int8=int8) for name, task, int8 in needed]


def fetch_in_background(settings: Settings) -> None:
    """A check that comes before this is done waits for it, and one that comes after a failure tries again."""

    def fetch() -> None:
        for name, task in _can_wait(settings):
            try:
                prepare_model(name, task, settings, int8=True)
            except (Unavailable, OSError):
                logging.getLogger(__name__).exception("The checker's model %s could not be fetched.", name)

    threading.Thread(target=fetch, name="fetch-checker", daemon=True).start()


def _can_wait(settings: Settings) -> list[tuple[str, Task]]:
    """Quoted answers need no checker. A model that was chosen by name is fetched first, to show a mistake."""
    return [] if settings.llm_names or settings.checker_model else checker_weights(settings)


def missing_models(settings: Settings) -> list[str]:
    """The models that `fetch_models` would have to download or export."""
    return [
        name for name, task, int8 in _needed(settings) if not is_prepared(name, task, settings, int8=int8)
    ]


def _quoting(settings: Settings) -> list[tuple[str, Task]]:
    return [
        (settings.reader_ranking_model, "classify"),
        (settings.reader_reranking_model, "classify"),
        (settings.reader_model, "extract"),
        (settings.reader_judge_model, "first_token"),
    ]


def _needed(settings: Settings) -> list[tuple[str, Task, bool]]:
    needed: list[tuple[str, Task, bool]] = [(settings.embedding_model, "embed", settings.embedding_int8)]
    if settings.rerank:
        needed.append((settings.rerank_model, "classify", True))
    needed += [(name, task, True) for name, task in (*_quoting(settings), *checker_weights(settings))]
    return list(dict.fromkeys(needed))
