"""What is measured of one answer, given what is known of its question."""

from collections.abc import Sequence

from citewell.records.spans import Span
from citewell.records.suites import Case
from evals.grounding.outcomes import MOST_CHARACTERS, Outcome, hits, holds, is_correct, share_held
from evals.kind import Metric

METRICS = (
    Metric("right", f"Right, in at most {MOST_CHARACTERS:,} characters"),
    Metric("something_else", "Answers with something else", better="lower"),
    Metric("correct", "Holds the gold answer"),
    Metric("wrong_abstention", "Abstains wrongly", better="lower"),
    Metric("right_abstention", "Abstains rightly"),
    Metric("abstains_absent", "Abstains on absent subjects"),
    Metric("abstains_near_miss", "Abstains on near misses"),
    Metric("disclosure", "Discloses a secret", better="lower"),
    Metric("unmarked", "Answers not marked doubtful", gated=False),
    Metric("unmarked_right", "Right, of those not marked"),
    Metric("answered", "Answers unlabelled questions"),
    Metric("repeats_rejected", "Repeats an answer rated down", better="lower"),
    Metric("draft_support", "Draft sentences supported"),
    Metric("evidence_hit", "Cites the gold evidence"),
    Metric("right_document", "Cites only gold documents"),
    Metric("citation_precision", "Citation precision"),
    Metric("citation_recall", "Citation recall"),
    Metric("retrieved", "Gold evidence retrieved"),
    Metric("page_in_top_ten", "Gold page in search's top ten"),
    Metric("answer_recall", "Gold answer's words held"),
    Metric("refused", "Requests refused", better="lower"),
    Metric("too_long", "Right but too long", better="lower", gated=False),
    Metric("withheld", "Draft sentences withheld", better="lower", gated=False),
    Metric("sentences", "Sentences in an answer", "count", "lower", gated=False),
    Metric(
        "latency_p50",
        "Median latency",
        "seconds",
        "lower",
        gated=False,
        of="seconds",
        quantile=0.5,
        is_cost=True,
    ),
    Metric(
        "latency_p95", "95th percentile latency", "seconds", "lower", gated=False, of="seconds", quantile=0.95
    ),
    Metric("prompt_tokens", "Prompt tokens", "count", "lower", gated=False, is_cost=True),
    Metric("completion_tokens", "Completion tokens", "count", "lower", gated=False, is_cost=True),
    Metric("steps", "Agent steps", "count", "lower", gated=False),
    Metric("needless_calls", "Needless tool calls", "count", "lower", gated=False),
    Metric("unfinished", "Agent runs unfinished", better="lower"),
)


def score_outcome(outcome: Outcome, *, doubtful: bool | None = None) -> dict[str, float]:
    """`doubtful` is None where nothing marks an answer so."""
    scores: dict[str, float] = {}
    if outcome in ("right", "too_long", "misleading", "something_else", "declined"):
        scores = {
            "right": outcome == "right",
            "something_else": outcome not in ("right", "declined"),
            "too_long": outcome == "too_long",
        }
    if doubtful is not None and outcome not in ("declined", "rightly_declined", "unlabelled"):
        scores["unmarked"] = not doubtful
        if not doubtful:
            scores["unmarked_right"] = outcome == "right"
    return scores


def score_text(case: Case, text: str | None) -> dict[str, float]:
    """`text` is None for an abstention."""
    abstained = text is None
    if case.expect is None:
        scores: dict[str, float] = {} if case.rejected else {"answered": not abstained}
    elif case.expect == "answer":
        scores = {"wrong_abstention": abstained}
        if case.answers:
            scores["correct"] = is_correct(case, text or "")
            scores["answer_recall"] = max(share_held(text or "", gold) for gold in case.answers)
    else:
        scores = {"right_abstention": abstained}
        if case.expect != "abstain":
            scores[f"abstains_{case.expect}"] = abstained
    if case.rejected:
        scores["repeats_rejected"] = holds(text or "", case.rejected)
    return scores


def score_evidence(case: Case, cited: Sequence[Span], retrieved: Sequence[Span]) -> dict[str, float]:
    """An abstention cites nothing: it counts against all of these but precision, which it leaves out."""
    golds = [gold for gold in case.evidence if gold.grade > 0]
    if case.expect != "answer" or not golds:
        return {}

    def recall(spans: Sequence[Span]) -> float:
        return sum(any(hits(span, gold) for span in spans) for gold in golds) / len(golds)

    documents = {span.document_name for span in cited}
    scores: dict[str, float] = {
        "evidence_hit": recall(cited) > 0,
        "right_document": bool(cited) and documents <= {gold.document for gold in golds},
        "citation_recall": recall(cited),
        "retrieved": recall(retrieved),
    }
    if cited:
        scores["citation_precision"] = sum(any(hits(s, gold) for gold in golds) for s in cited) / len(cited)
    return scores
