"""Splits an answer and its trace into parts by the versions that each depends on, and joins them again.

A part's key is a field (`text`), an item of a list (`sentences/0`, `values/2/rent`), or the spans that
dispute a sentence (`conflicts/sentences/0`). What is kept beside the question lists every key under
`parts`, so a part that is hidden or purged is known to be missing.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any, Final, TypeAlias

from pydantic import TypeAdapter

from citewell.records.answers import REMOVED, Answer, Citation, Sentence, Trace
from citewell.records.spans import Span
from citewell.records.tables import QueryCitation

Json: TypeAlias = dict[str, Any]
VersionKey: TypeAlias = tuple[str, int]
"""A document's id and the number of one of its versions, as a citation has them."""

# Fields that hold nothing of any document. Any other, a new one too, becomes a part.
_PLAIN_ANSWER: Final = frozenset(
    {
        *("id", "question", "status", "documents_cited", "documents_read", "generator", "backend", "timings"),
        *("conversation_id", "stopped", "narrowed", "confidence", "doubtful", "interrupted", "removed"),
        "tokens",
    }
)
_PLAIN_TRACE: Final = frozenset(
    {"prompt_version", "checker", "prompt_tokens", "completion_tokens", "sources_removed"}
)
MARKER: Final = Sentence(text=REMOVED, verdict="unsupported", score=0.0, citations=(), kind="removed")

_ANSWER = TypeAdapter(Answer)
_TRACE = TypeAdapter(Trace)


@dataclass(frozen=True)
class Basis:
    """The ids of the versions that an answer was made from, whether or not it cites them.

    `given` were read by an LLM or a tool. `inherited` lent words of earlier answers to the question.
    """

    given: frozenset[int] = frozenset()
    inherited: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Split:
    """A record as it is stored: `parts` maps each set of version ids to all that depends on exactly it."""

    kept: Json
    parts: dict[frozenset[int], Json]

    def move(self, key: str, value: object, version_ids: frozenset[int]) -> None:
        self.kept["parts"].append(key)
        self.parts.setdefault(version_ids, {})[key] = value


def versions_named(answer: Answer, trace: Trace) -> set[VersionKey]:
    return set(_keys([*_cited(answer), *_disputing(answer), *answer.nearest, *trace.sources]))


def split(answer: Answer, trace: Trace, basis: Basis, ids: Mapping[VersionKey, int]) -> tuple[Split, Split]:
    """The answer and the trace. `ids` has the id of each of `versions_named`."""

    def versions(citations: Iterable[Citation]) -> frozenset[int]:
        return frozenset(ids[key] for key in _keys(citations))

    written = basis.given and basis.given | basis.inherited
    said = written | versions(_cited(answer))
    remarks = " ".join([answer.reason or "", *answer.notices])
    named = versions(hit for hit in (*answer.nearest, *trace.sources) if hit.document_name in remarks)
    whole = said | named | basis.inherited | versions(_disputing(answer))

    fields, of_answer = _begin(answer, _PLAIN_ANSWER)
    for name, sentences in (("sentences", answer.sentences), ("withheld", answer.withheld)):
        for at, (sentence, item) in enumerate(zip(sentences, fields.pop(name, ()), strict=True)):
            if conflicts := item.pop("conflicts"):
                of_answer.move(f"conflicts/{name}/{at}", conflicts, versions(sentence.conflicts))
            of_answer.move(f"{name}/{at}", item, written | versions(sentence.citations))
    for at, (value, item) in enumerate(zip(answer.values, fields.pop("values", ()), strict=True)):
        of_answer.move(f"values/{at}{value.path}", item, written | versions(value.citations))
    for at, (hit, item) in enumerate(zip(answer.nearest, fields.pop("nearest", ()), strict=True)):
        of_answer.move(f"nearest/{at}", item, versions([hit]))
    narrower = {"rewritten_question": basis.inherited, "data": said, "text": whole if answer.reason else said}
    for name, item in fields.items():
        of_answer.move(name, item, narrower.get(name, whole))

    fields, of_trace = _begin(trace, _PLAIN_TRACE)
    for at, (hit, item) in enumerate(zip(trace.sources, fields.pop("sources", ()), strict=True)):
        of_trace.move(f"sources/{at}", item, versions([hit]))
    for name, item in fields.items():
        of_trace.move(name, item, whole if name == "draft" else whole | versions(trace.sources))
    return of_answer, of_trace


def join_answer(kept: Json, found: Json) -> Answer:
    """The answer, with a marker for the sentences and values whose parts are not among those `found`."""
    fields = {"text": "", "reason": None, "sentences": [], "withheld": [], **kept, **found}
    for name in ("sentences", "withheld"):
        fields[name] = [
            found[key] | {"conflicts": found.get(f"conflicts/{key}", ())} if key in found else MARKER
            for key in _listed(kept, name)
        ]
    fields["values"] = [
        found.get(key) or {"path": _pointer(key), "value": None, "reason": REMOVED}
        for key in _listed(kept, "values")
    ]
    fields["nearest"] = [found[key] for key in _listed(kept, "nearest") if key in found]
    answer = _ANSWER.validate_python(fields)
    if not (lost := set(kept.get("parts", ())) - found.keys()):
        return answer
    sentences = _with_single_markers(answer.sentences)
    text = "\n".join(map(_flagged, sentences)) or REMOVED
    return replace(
        answer,
        removed=True,
        sentences=sentences,
        withheld=_with_single_markers(answer.withheld),
        text=text if "text" in lost else answer.text,
        reason=REMOVED if "reason" in lost else answer.reason,
    )


def join_trace(kept: Json, found: Json) -> Trace:
    lost = set(kept.get("parts", ())) - found.keys()
    message = [{"role": "removed", "content": REMOVED}]
    markers = {"draft": REMOVED, "prompt": message, "transcript": message}
    sources = _listed(kept, "sources")
    return _TRACE.validate_python(
        kept
        | found
        | {name: marker for name, marker in markers.items() if name in lost}
        | {"sources": [found[key] for key in sources if key in found]}
        | {"sources_removed": len(lost.intersection(sources))}
    )


def _begin(record: Answer | Trace, plain: frozenset[str]) -> tuple[Json, Split]:
    """The fields that are to become parts, and a split that keeps the plain and the empty ones."""
    fields = asdict(record)
    kept = {name: fields.pop(name) for name, value in list(fields.items()) if name in plain or not value}
    return fields, Split(kept | {"parts": []}, {})


def _cited(answer: Answer) -> list[Citation]:
    sentences = (*answer.sentences, *answer.withheld)
    return [each for cites in (sentences, answer.values) for item in cites for each in item.citations]


def _disputing(answer: Answer) -> list[Span]:
    return [span for sentence in (*answer.sentences, *answer.withheld) for span in sentence.conflicts]


def _keys(citations: Iterable[Citation]) -> Iterator[VersionKey]:
    for citation in citations:
        if isinstance(citation, Span):
            yield citation.document_id, citation.version
        elif isinstance(citation, QueryCitation):
            yield from ((table.document_id, table.version) for table in citation.sheets)


def _listed(kept: Json, name: str) -> list[str]:
    keys = (key for key in kept.get("parts", ()) if key.startswith(f"{name}/"))
    return sorted(keys, key=lambda key: int(key.split("/")[1]))


def _pointer(key: str) -> str:
    return "".join(f"/{step}" for step in key.split("/")[2:])


def _with_single_markers(sentences: Iterable[Sentence]) -> tuple[Sentence, ...]:
    runs = groupby(sentences, lambda sentence: sentence.kind == "removed")
    return tuple(sentence for removed, run in runs for sentence in ([MARKER] if removed else run))


def _flagged(sentence: Sentence) -> str:
    is_plain = sentence.verdict == "supported" or sentence.kind == "removed"
    return sentence.text if is_plain else f"{sentence.text} [{sentence.verdict}]"
