"""The retrieval benchmark as a kind of stored run: one search for each judged query and mode."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from citewell.records.runs import CURRENT, Result, Run
from citewell.records.search import Results
from citewell.records.suites import Case
from evals.kind import Kind, Measured, Metric, Setting
from evals.reports.blocks import Block, Chart, Charts, Point, formatted
from evals.retrieval import trec

Arm = Literal["hybrid", "keyword", "vector", "rerank", "current"]
DEFAULT_ARMS: tuple[Arm, ...] = ("hybrid", "keyword", "vector")
REQUESTS: dict[str, dict[str, Any]] = {
    "hybrid": {"mode": "hybrid"},
    "keyword": {"mode": "keyword", "rerank": False},
    "vector": {"mode": "vector", "rerank": False},
    "rerank": {"mode": "hybrid", "rerank": True},
    CURRENT: {},
}

METRICS = (
    Metric("ndcg@10", "nDCG@10", "score"),
    Metric("recall@10", "Recall@10", "score"),
    Metric("recall@100", "Recall@100", "score"),
    Metric("mrr", "MRR", "score"),
    Metric("map", "MAP", "score"),
    Metric("index_recall", "Index recall@10", "score", gated=False),
    *(
        Metric(
            f"latency_p{at}",
            f"Latency p{at}",
            "seconds",
            "lower",
            gated=False,
            of="seconds",
            quantile=at / 100,
            is_cost=at != 99,
        )
        for at in (50, 95, 99)
    ),
)


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    modes: tuple[Arm, ...] = Field(default=DEFAULT_ARMS, min_length=1)
    """The first is gated. `rerank` is hybrid with the cross-encoder, and `current` the collection's own."""
    skip_own_id: bool = False
    """Leave out the document whose name is the query's id, for a set whose queries are its documents."""


@dataclass(frozen=True)
class Retrieval:
    setting: Setting
    options: Options

    @property
    def requests(self) -> dict[str, dict[str, Any]]:
        return self.setting.trial_arms or {mode: REQUESTS[mode] for mode in self.options.modes}

    @property
    def arms(self) -> Sequence[str]:
        return list(self.requests)

    def prepare(self) -> Sequence[str]:
        """One search in each mode, so that no case's time includes the loading of an index or a model."""
        notices = [notice for arm in self.arms for notice in self._search("start", arm).notices]
        own = self.setting.client.collection(self.setting.suite.collection).settings.mode
        if own not in ("hybrid", self.requests[self.arms[0]].get("mode", own)):
            notices.append(
                f"The collection's mode is {own}, which is not gated. The mode `{CURRENT}` follows it."
            )
        return list(dict.fromkeys(notices))

    def measure(self, case: Case, arm: str) -> Measured:
        started = time.perf_counter()
        results = self._search(case.question, arm)
        seconds = time.perf_counter() - started
        hits = [
            hit for hit in results.hits if not (self.options.skip_own_id and hit.document_name == case.id)
        ]
        ranking = [hit.document_name for hit in hits]
        scores = trec.score(case, ranking) | {"seconds": seconds}
        if self.requests[arm] is REQUESTS["vector"] and (exact := self._nearest(case.question, exact=True)):
            scores["index_recall"] = len(exact & self._nearest(case.question, exact=False)) / len(exact)
        return Measured(
            scores=scores,
            detail={"text": ", ".join(ranking[:10]), "ranking": ranking},
            seen=[(hit.document_id, hit.version) for hit in hits],
            provenance={"backend" if self.setting.trial else f"{arm}_backend": results.backend},
        )

    def unanswered(self, case: Case, arm: str) -> dict[str, float]:
        return trec.score(case, [])

    def _search(self, text: str, arm: str) -> Results:
        """Judgements are of documents, so each is ranked by its best chunk."""
        collection = self.setting.suite.collection
        return self.setting.client.search(
            collection, text, k=trec.DEPTH, per_document=1, **self.requests[arm]
        )

    def _nearest(self, text: str, *, exact: bool) -> set[tuple[str, int]]:
        """The ten chunks of a plain search. A deeper one looks more widely, and would hide what is missed."""
        collection = self.setting.suite.collection
        results = self.setting.client.search(collection, text, k=10, exact=exact, **REQUESTS["vector"])
        return {(hit.document_id, hit.start) for hit in results.hits}


@contextmanager
def _open(setting: Setting) -> Iterator[Retrieval]:
    yield Retrieval(setting, Options.model_validate(setting.suite.options))


def _quality_against_latency(run: Run, results: Sequence[Result]) -> Sequence[Block]:
    figures = {(figure.arm, figure.metric): figure for figure in (run.verdict.figures if run.verdict else ())}

    def point(arm: str, metric: str) -> Point:
        quality, seconds = figures[arm, metric], figures[arm, "latency_p50"].value
        label = f"{formatted(quality.value, 'score')} in {formatted(seconds, 'seconds')}"
        return Point(seconds, quality.value, quality.low, quality.high, label)

    timed = [arm for arm in run.arms if (arm, "latency_p50") in figures]
    charts = [
        Chart(metric.label, {arm: [point(arm, metric.name)] for arm in timed}, "score", "seconds")
        for metric in METRICS[:3]
        if timed
    ]
    note = f"Against the median time to fetch {trec.DEPTH} documents over HTTP, with 95% intervals."
    return [Charts("Quality against latency", charts, note)]


KIND = Kind(
    metrics=METRICS,
    options=Options,
    passing=("modes",),
    settings=("mode", "rerank"),
    open=_open,
    sections=_quality_against_latency,
)
