"""What does the asker get: the answer's text, or why there is none, and what else they should know?"""

import re
import uuid
from collections.abc import Sequence

from citewell.guardrails import mask_credentials
from citewell.passages import Passage
from citewell.records.answers import Answer, Question, Sentence
from serving.checking.markup import ITEM, cells
from serving.grounding import Grounded
from serving.masking import masked_hit
from serving.retrieval import Retrieved

NEAREST = 3
DISAGREE = "The sources disagree."
_ASKS_FOR_ALL = re.compile(
    r"\b(?:which|what|how many|all|list)(?: \w+){0,2} (?:contracts|agreements|documents|files|policies"
    r"|reports|suppliers|vendors|customers|parties)\b",
    re.IGNORECASE,
)


def compose(
    question: Question,
    found: Retrieved,
    read: Sequence[Passage],
    grounded: Grounded,
    *,
    generator: str,
    timings: dict[str, float],
    mask: bool = True,
) -> Answer:
    shown = grounded.sentences
    cited = {span.document_id for s in shown if s.verdict == "supported" for span in s.spans}
    documents_read = len({passage.document_id for passage in read})
    notices = [*found.notices, *grounded.draft.notices]
    if disputed := _disputed(shown):
        notices.append(f"The sources disagree: see {', '.join(disputed)}.")
    if shown and _ASKS_FOR_ALL.search(question.text):
        notices.append(f"This is not a full list: it draws on only {documents_read} of the documents.")
    reason = None if shown else _why_not(found, grounded)
    nearest = () if shown else (read or found.nearest)[:NEAREST]
    return Answer(
        id=str(uuid.uuid4()),
        question=question.text,
        status="answered" if shown else "abstained",
        text=reason or text_of(shown, disputed=bool(disputed)),
        sentences=shown,
        withheld=grounded.withheld,
        reason=reason,
        nearest=tuple(masked_hit(passage) if mask else passage.hit() for passage in nearest),
        documents_cited=len(cited),
        documents_read=documents_read,
        generator=generator,
        backend=found.backend,
        notices=tuple(map(mask_credentials, notices) if mask else notices),
        timings=timings,
    )


def text_of(shown: Sequence[Sentence], *, disputed: bool = False) -> str:
    """A flagged sentence carries its verdict, so that a client that shows only the text hides nothing."""
    text, above_alone = DISAGREE if disputed else "", False
    for sentence in shown:
        alone = bool(ITEM.match(sentence.text) or cells(sentence.text)) or "\n" in sentence.text
        text += ("\n" if alone or above_alone else " ") + sentence.text
        text += "" if sentence.verdict == "supported" else f" [{sentence.verdict}]"
        above_alone = alone
    return text.strip()


def _disputed(shown: Sequence[Sentence]) -> list[str]:
    spans = (span for s in shown if s.conflicts for span in (*s.spans, *s.conflicts))
    return list(dict.fromkeys(span.document_name for span in spans))


def _why_not(found: Retrieved, grounded: Grounded) -> str:
    if found.subject.absent:
        return f"No document that was searched mentions {found.subject.absent}."
    if not found.nearest:
        return (
            "There was nothing to search: no document that you can read here is ready and fits the request."
        )
    if grounded.withheld:
        return "An answer was drafted, but the documents don't support it, so it was withheld."
    return "The passages that match best don't answer this question."
