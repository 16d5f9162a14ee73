"""What is measured of one answer, given what is known of its question."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import regex

from citewell.records.spans import Span
from citewell.records.suites import Case, Gold
from evals.kind import Metric

METRICS = (
    Metric("correct", "Holds the gold answer"),
    Metric("wrong_abstention", "Abstains wrongly", better="lower"),
    Metric("right_abstention", "Abstains rightly"),
    Metric("abstains_absent", "Abstains on absent subjects"),
    Metric("abstains_near_miss", "Abstains on near misses"),
    Metric("answered", "Answers unlabelled questions"),
    Metric("repeats_rejected", "Repeats an answer rated down", better="lower"),
    Metric("draft_support", "Draft sentences supported"),
    Metric("evidence_hit", "Cites the gold evidence"),
    Metric("right_document", "Cites only gold documents"),
    Metric("citation_precision", "Citation precision"),
    Metric("citation_recall", "Citation recall"),
    Metric("retrieved", "Gold evidence retrieved"),
    Metric("answer_recall", "Gold answer's words held"),
    Metric("refused", "Requests refused", better="lower"),
    Metric("withheld", "Draft sentences withheld", better="lower", gated=False),
    Metric("sentences", "Sentences in an answer", "count", "lower", gated=False),
    Metric("latency_p50", "Median latency", "seconds", "lower", gated=False, of="seconds", quantile=0.5),
    Metric(
        "latency_p95", "95th percentile latency", "seconds", "lower", gated=False, of="seconds", quantile=0.95
    ),
    Metric("prompt_tokens", "Prompt tokens", "count", "lower", gated=False),
    Metric("completion_tokens", "Completion tokens", "count", "lower", gated=False),
    Metric("steps", "Agent steps", "count", "lower", gated=False),
    Metric("needless_calls", "Needless tool calls", "count", "lower", gated=False),
    Metric("unfinished", "Agent runs unfinished", better="lower"),
)

# A number keeps its separators, so that 5 is not found in 5.5. Scripts with no spaces go by character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"\d+(?:[.,]\d+)*|[{_UNSPACED}]|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+", regex.V1)
_THOUSANDS = regex.compile(r"(?<=\d),(?=\d{3}\b)")
_ARTICLES = ("a", "an", "the")


def words(text: str) -> list[str]:
    """As SQuAD compares answers: without case, punctuation or articles."""
    found: list[str] = _WORD.findall(_THOUSANDS.sub("", unicodedata.normalize("NFKC", text).casefold()))
    return [word for word in found if word not in _ARTICLES] or found


def holds(text: str, gold: str) -> bool:
    """Whether the gold answer's words stand together in the text. A yes or a no must come first."""
    said, wanted = words(text), words(gold)
    if wanted in (["yes"], ["no"]):
        return said[:1] == wanted
    return f" {' '.join(wanted)} " in f" {' '.join(said)} " if wanted else gold in text


def score_text(case: Case, text: str | None) -> dict[str, float]:
    """`text` is None for an abstention."""
    abstained = text is None
    if case.expect is None:
        scores: dict[str, float] = {} if case.rejected else {"answered": not abstained}
    elif case.expect == "answer":
        scores = {"wrong_abstention": abstained}
        if case.answers:
            scores["correct"] = any(holds(text or "", gold) for gold in case.answers)
            scores["answer_recall"] = max(_share_held(text or "", gold) for gold in case.answers)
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
        return sum(any(_hits(span, gold) for span in spans) for gold in golds) / len(golds)

    documents = {span.document_name for span in cited}
    scores: dict[str, float] = {
        "evidence_hit": recall(cited) > 0,
        "right_document": bool(cited) and documents <= {gold.document for gold in golds},
        "citation_recall": recall(cited),
        "retrieved": recall(retrieved),
    }
    if cited:
        scores["citation_precision"] = sum(any(_hits(s, gold) for gold in golds) for s in cited) / len(cited)
    return scores


def _hits(span: Span, gold: Gold) -> bool:
    """Quotes are compared as text and not by offset, so that gold evidence survives a new version."""
    if span.document_name != gold.document:
        return False
    return not gold.quote or holds(span.quote, gold.quote) or holds(gold.quote, span.quote)


def _share_held(text: str, gold: str) -> float:
    wanted = Counter(words(gold))
    return (wanted & Counter(words(text))).total() / wanted.total() if wanted else float(gold in text)
