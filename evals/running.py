"""Advances a run a few cases at a time. Each is stored as it ends, so that any worker can continue."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import asdict, replace

from citewell import Client, __version__
from citewell.errors import Invalid
from citewell.records.answers import REMOVED
from citewell.records.runs import CURRENT, Run, Verdict
from citewell.records.suites import Case
from citewell.store import case_sources, cases, collection_settings, results, runs, suites, trials
from citewell.store.access import Caller
from citewell.store.results import Detail
from evals import gate, judgements
from evals.kind import Evaluator, Kind, Measured, Setting, kind_of

# The settings that can change a figure. None of them holds an address or a key.
RECORDED = (
    *("embedding_", "rerank", "vector_", "reader_", "checker_", "runtime", "threads"),
    *("llm_model", "llm_sources", "llm_reply_tokens", "llm_context_tokens"),
)
NOT_ASKED = "Not asked: its document was deleted, or is hidden from whoever the case is asked as."

SignIn = Callable[[Caller], AbstractContextManager[tuple[Caller, Client]]]


def advance(setting: Setting, run: Run, seconds: float, sign_in: SignIn) -> Verdict | None:
    """Measure cases for about this long, and at least one. Gives the verdict once none is left."""
    kind, suite = kind_of(run.kind), replace(setting.suite, options=setting.suite.options | run.options)
    setting = replace(setting, suite=suite, trial=run if run.variants else None)
    with ExitStack() as stack:
        owners = stack.enter_context(kind.open(setting))
        if run.status == "queued":
            _begin(setting, run, owners)
        opened = {None: (setting.caller, owners), setting.owner: (setting.caller, owners)}

        def open_for(author: cases.Author) -> tuple[Caller, Evaluator]:
            with setting.database.system() as connection:
                rights = suites.rights_of(connection, author, run.collection)
            if rights is None:
                return opened[None]
            caller, client = stack.enter_context(sign_in(rights))
            return caller, stack.enter_context(kind.open(replace(setting, caller=caller, client=client)))

        arms = run.arms or owners.arms
        left = _left(setting, run, arms)
        deadline = time.monotonic() + seconds
        for count, (stored, arm) in enumerate(left, 1):
            if stored.author and stored.author not in opened:
                opened[stored.author] = open_for(stored.author)
            asker, evaluator = opened[stored.author]
            _store(setting, run, asker, stored, arm, _measure(setting, asker, evaluator, stored, arm))
            if left[count:] and time.monotonic() > deadline:
                return None
    return _conclude(setting, run, kind, arms)


def _begin(setting: Setting, run: Run, evaluator: Evaluator) -> None:
    notices = list(evaluator.prepare())
    collection = setting.client.collection(run.collection)
    if collection.counts.unfinished:
        notices.append(f"{collection.counts.unfinished} documents were still being read when the run began.")
    settings = setting.settings.model_dump(mode="json")
    with setting.database.system() as connection:
        provenance = runs.corpus_version(connection, setting.caller, run.collection) | {
            "citewell": __version__,
            "asked_as": setting.caller.name,
            "embedder": collection.model,
            trials.SETTINGS: asdict(collection.settings),
            "options": setting.suite.options,
            "settings": {name: value for name, value in settings.items() if name.startswith(RECORDED)},
        }
        runs.note(connection, run.id, provenance, notices)


def _left(setting: Setting, run: Run, arms: Sequence[str]) -> list[tuple[cases.StoredCase, str]]:
    with setting.database.system() as connection:
        done = results.scores(connection, run.id)
        left = [
            (stored, arm)
            for number, (key, stored) in enumerate(cases.load(connection, run.suite_id).items())
            for arm in (_rotated(arms, number) if run.variants else arms)
            if key not in done.get(arm, {})
        ]
        if not left and not done:
            raise Invalid("The suite has no cases to run.", code="no_cases")
        runs.mark_running(connection, run.id, arms, len(left))
    return left


def _rotated(arms: Sequence[str], by: int) -> list[str]:
    """Whichever arm asks a question second finds the caches warm, so each takes its turn at going first."""
    first = by % len(arms)
    return [*arms[first:], *arms[:first]]


def _measure(
    setting: Setting, asker: Caller, evaluator: Evaluator, stored: cases.StoredCase, arm: str
) -> Measured:
    """A case whose documents are out of reach still gets scores, or its loss would improve the figures."""
    case, suite = _without_markers(stored.case), setting.suite
    needed = {gold.document for gold in case.evidence if gold.grade > 0}
    with setting.database.system() as connection:
        may_ask = (
            "read" in asker.scopes and case.question != REMOVED and cases.open_to(connection, asker, stored)
        )
        missing = needed - case_sources.searchable(connection, asker, suite.collection, needed)
        uncited = suite.baseline_id and results.cited_what_is_gone(
            connection, asker, suite.baseline_id, case.id, arm
        )
    if not may_ask:
        return Measured(
            scores={**evaluator.unanswered(case, arm), gate.MISSING: 1}, detail={"text": NOT_ASKED}
        )
    measured = evaluator.measure(case, arm)
    losses = {gate.MISSING: len(missing) / len(needed)} if missing else {}
    return replace(
        measured, scores={**measured.scores, **losses, **({gate.SOURCE_GONE: 1} if uncited else {})}
    )


def _without_markers(case: Case) -> Case:
    """Once its quote is deleted, any part of a document of that name is gold evidence."""
    evidence = (replace(gold, quote="") if gold.quote == REMOVED else gold for gold in case.evidence)
    return replace(case, evidence=tuple(evidence), rejected="" if case.rejected == REMOVED else case.rejected)


def _store(
    setting: Setting, run: Run, asker: Caller, stored: cases.StoredCase, arm: str, measured: Measured
) -> None:
    with setting.database.system() as connection:
        taken = results.take_answers(connection, asker, [answer.id for answer in measured.answers])
    with setting.database.system() as connection:
        # A source that went just now takes the text with it, as it would have a moment later.
        details = []
        if taken:
            seen = results.versions_of(connection, measured.seen)
            details = [
                Detail(measured.detail, [*taken[0], *seen]),
                Detail(measured.trace, [*taken[1], *seen]),
            ]
        scores = {name: float(score) for name, score in measured.scores.items()}
        cited = {
            span.document_id for a in measured.answers[-1:] for each in a.sentences for span in each.spans
        }
        results.add(connection, run.id, stored, arm, scores, details, cited)
        is_variant = bool(run.variants) and arm != CURRENT
        served = {f"{name} in {arm}" if is_variant else name: by for name, by in measured.provenance.items()}
        runs.note(connection, run.id, served)


def _conclude(setting: Setting, run: Run, kind: Kind, arms: Sequence[str]) -> Verdict:
    """A trial of variants is not gated: it compares its arms with one another, and not with the baseline."""
    settings = collection_settings.read(setting.database, setting.caller, [run.collection]).values()
    with setting.database.system() as connection:
        suite = suites.find(connection, setting.caller, run.suite_id)
        if run.variants:
            suite = replace(suite, baseline_id=None, thresholds={})
        scores = results.scores(connection, run.id)
        before = results.scores(connection, suite.baseline_id) if suite.baseline_id else {}
        now, notices = scores.get(arms[0], {}), []
        if short := sum(gate.MISSING in each for each in now.values()):
            notices.append(f"{short} of {len(now)} cases name gold documents that search cannot find.")
        if gone := len(before.get(arms[0], {}).keys() - now.keys()):
            notices.append(
                f"{gone} of the baseline's cases are no longer in the suite, and were not compared."
            )
        if not run.variants and runs.last_baseline(connection, suite.id) not in (None, suite.baseline_id):
            notices.append("Another baseline has been pinned since the last run.")
        began = runs.find(connection, setting.caller, run.id).provenance
        if not runs.corpus_version(connection, setting.caller, run.collection).items() <= began.items():
            notices.append("The collection changed during the run.")
        if any(asdict(each) != began.get(trials.SETTINGS, asdict(each)) for each in settings):
            notices.append("The collection's settings changed during the run.")
        runs.note(connection, run.id, {}, notices)
    baseline = (suite.baseline_id, before) if suite.baseline_id else None
    verdict = gate.judge(kind.metrics, arms, scores, thresholds=suite.thresholds, baseline=baseline)
    tried = [variant.name for variant in run.variants]
    return replace(verdict, judgements=judgements.judge(kind.metrics, tried, verdict))
