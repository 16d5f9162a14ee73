import pytest

from citewell.records.spans import Span
from citewell.records.suites import Case, Gold
from evals.grounding.scores import holds, score_evidence, score_text


def span(document, quote):
    return Span(document_id="d", document_name=document, version=1, start=0, end=len(quote), quote=quote)


@pytest.mark.parametrize(
    ("text", "gold", "held"),
    [
        ("It was signed by THE Acme Company.", "Acme company", True),
        ("The fee is $1,200.", "1200", True),
        ("The rate is 5.5%.", "5", False),
        ("He is a spiritualist.", "a spirit", False),
        ("No, it is yes that he wrote.", "yes", False),
        ("Yes, both are directors.", "yes", True),
        ("首都是北京市。", "北京", True),
    ],
)
def test_a_gold_answer_is_found_as_whole_words(text, gold, held):
    assert holds(text, gold) is held


def test_an_abstention_is_wrong_or_right_by_what_was_expected():
    answerable = Case(id="1", question="?", expect="answer", answers=("ten days",))
    assert score_text(answerable, None) == {"wrong_abstention": 1, "correct": 0, "answer_recall": 0}
    assert score_text(answerable, "Ten weeks.") == {"wrong_abstention": 0, "correct": 0, "answer_recall": 0.5}
    absent = Case(id="2", question="?", expect="absent")
    assert score_text(absent, None) == {"right_abstention": 1, "abstains_absent": 1}
    assert score_text(Case(id="3", question="?"), "Anything.") == {"answered": 1}


def test_citations_are_scored_against_the_gold_quote_and_not_only_its_document():
    evidence = Gold(document="a", quote="Notice is ten days."), Gold(document="b")
    case = Case(id="1", question="?", expect="answer", evidence=evidence)
    cited = [span("a", "Notice is ten days. It is given in writing."), span("a", "Fees are due.")]
    assert score_evidence(case, cited, [*cited, span("b", "Any text.")]) == {
        "evidence_hit": 1,
        "right_document": 1,
        "citation_precision": 0.5,
        "citation_recall": 0.5,
        "retrieved": 1,
    }
    assert score_evidence(case, [], []) == dict.fromkeys(
        ("evidence_hit", "right_document", "citation_recall", "retrieved"), 0
    )
