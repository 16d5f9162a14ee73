"""Checks a sentence: reads its claim, assesses it, scores it, and cites."""

import threading
from collections.abc import Iterator, Sequence

from citewell.errors import Cancelled, Invalid, TooLarge
from citewell.records.checks import Finding, Verification
from citewell.text.glossary import NO_GLOSSARY, Glossary
from citewell.text.sentences import split_sentences
from serving.checking.assessment import Assessment, assess, unknown_address
from serving.checking.calibration import THRESHOLD, Calibration, Signs
from serving.checking.citations import conflicting_lines, fewest_lines
from serving.checking.claims import read_claim
from serving.checking.entailment import Entailment
from serving.checking.outline import Evidence, Outline

# Each sentence costs a model run, and one request must not hold the model for more than a minute or two.
MOST_SENTENCES = 200


class Checker:
    """Threads may share one. When a model fails it raises `Unavailable`, and gives no verdict.

    A `quick` model, if there is one, settles the plain cases and trims the citations.
    """

    def __init__(self, model: Entailment, calibration: Calibration, quick: Entailment | None = None) -> None:
        self.model = model
        self.calibration = calibration
        self.quick = quick

    @property
    def name(self) -> str:
        return self.model.name

    def check(
        self,
        sentence: str,
        evidence: Sequence[Evidence],
        *,
        question: str = "",
        previous: Sequence[str] = (),
        strict: bool = False,
        glossary: Glossary = NO_GLOSSARY,
    ) -> Finding:
        """`previous` holds the answer's earlier sentences, shown or not, for pronouns, lists and tables."""
        outline = Outline(evidence, glossary)
        return self._decide(sentence, self._assess(sentence, previous, question, outline), outline, strict)

    def verify(
        self,
        text: str,
        evidence: Sequence[Evidence],
        *,
        question: str = "",
        strict: bool = False,
        glossary: Glossary = NO_GLOSSARY,
        cancelled: threading.Event | None = None,
    ) -> Verification:
        """A text is supported when it claims something, and each of its claims is supported."""
        outline = Outline(evidence, glossary)
        assessed = list(self._assess_all(text, outline, question, cancelled))
        findings = tuple(self._decide(*each, outline, strict) for each in assessed)
        claims = [finding for finding in findings if finding.claims]
        return Verification(
            supported=bool(claims) and all(finding.verdict == "supported" for finding in claims),
            score=self.calibration.weakest(each.signs for _, each in assessed if each),
            sentences=findings,
        )

    def signs(self, text: str, evidence: Sequence[Evidence], question: str = "") -> list[Signs]:
        """What `verify` scores each claim of the text from, which is what a calibration is fitted to."""
        return [each.signs for _, each in self._assess_all(text, Outline(evidence), question) if each]

    def _assess_all(
        self, text: str, outline: Outline, question: str = "", cancelled: threading.Event | None = None
    ) -> Iterator[tuple[str, Assessment | None]]:
        sentences = [text[start:end] for start, end in split_sentences(text)]
        if not sentences:
            raise Invalid("There is no text to check.")
        if len(sentences) > MOST_SENTENCES:
            raise TooLarge(f"The text has {len(sentences)} sentences, and the limit is {MOST_SENTENCES}.")
        for at, sentence in enumerate(sentences):
            if cancelled and cancelled.is_set():
                raise Cancelled("The request was cancelled.")
            yield sentence, self._assess(sentence, sentences[:at], question, outline)

    def _assess(
        self, sentence: str, previous: Sequence[str], question: str, outline: Outline
    ) -> Assessment | None:
        said, question, *previous = outline.in_own_terms(sentence, question, *previous)
        claim = read_claim(said, previous, question, outline)
        if claim is None:
            return None
        return unknown_address(sentence, outline) or assess(claim, question, outline, self.model, self.quick)

    def _decide(
        self, sentence: str, assessment: Assessment | None, outline: Outline, strict: bool
    ) -> Finding:
        if assessment is None:
            return Finding(text=sentence, verdict="supported", score=1.0, claims=False)
        signs, reading = assessment.signs, assessment.reading
        score = self.calibration.score(signs)
        if reading is None or score < THRESHOLD:
            against = assessment.objection
            citations = () if against.line is None else (outline.lines[against.line].excerpt,)
            return Finding(
                text=sentence,
                verdict=against.verdict,
                score=score,
                citations=citations,
                reason=against.reason,
            )
        if strict and score < self.calibration.strict:
            reason = "It falls short of the strict threshold."
            return Finding(text=sentence, verdict="unsupported", score=score, reason=reason)
        if self.quick and (support := reading.weigh(self.quick, reading.core).support) > 0:
            cited = fewest_lines(reading, self.quick, support)
        else:
            cited = fewest_lines(reading, self.model, signs.support)
        conflicts = conflicting_lines(cited, reading.selection.ranked, outline)
        return Finding(
            text=sentence,
            verdict="supported",
            score=score,
            citations=tuple(outline.lines[at].excerpt for at in cited),
            conflicts=tuple(outline.lines[at].excerpt for at in conflicts),
        )
