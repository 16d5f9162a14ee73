"""What a model is shown, and which sentences disagree. Nothing here runs a model."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from serving.checking import Checker, Evidence
from serving.checking.calibration import Calibration
from serving.checking.entailment import Opinion
from serving.checking.outline import Outline
from serving.checking.premises import premise
from serving.checking.selection import select
from serving.checking.subjects import disagree

ROWS = [("Product", "Supplier"), ("Valve", "Moretti"), ("Pump", "Okabe"), ("Hose", "Halden")]


def shown(claim, *evidence):
    outline = Outline([each if isinstance(each, Evidence) else Evidence(each) for each in evidence])
    return premise(select(claim, "", outline).window, claim, outline)


@pytest.mark.parametrize(
    "row", ["| {} | {} |", "{}\t{}", "{},{}", '"{}";"{}"', "<tr><td>{}</td>\n<td>{}</td></tr>", "{:<12}{}"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_one_row_is_shown_with_its_column_names(row, line_end):
    table = line_end.join(row.format(*each) for each in ROWS)
    assert shown("The valve comes from Okabe.", table) == "For Product Valve, the Supplier is Moretti."


def test_rows_are_shown_together_when_the_claim_names_each():
    table = "\n".join(" | ".join(each) for each in ROWS)
    assert shown("The valve and the hose have different suppliers.", table).count("For Product") == 2


def test_part_of_a_cell_can_name_a_row_and_rows_may_be_short():
    table = "start,plant,output,note\n2001-01-01,Oslo,350\n2002-01-01,Oslo,410\n2003-01-01,Oslo,390,late"
    read = shown("Output was higher in 2002 than in 2003.", table)
    assert ("output is 350" in read, "output is 410" in read, "output is 390" in read) == (False, True, True)


def test_a_table_continues_under_the_header_in_its_context():
    read = shown(
        "Okabe supplies the pump.", Evidence("Pump | Okabe\nHose | Halden", "Parts\nProduct | Supplier")
    )
    assert read == "Parts: For Product Pump, the Supplier is Okabe."


def test_prose_with_commas_is_no_table():
    prose = "Up to 1,500 euros, we pay\nover 2,000 euros, you pay\nfor 3,000 euros, ask"
    assert not any(line.cells for line in Outline([Evidence(prose)]).lines)


def test_a_passage_is_shown_whole_under_its_headings():
    text = (
        "# Travel\n\n## Not covered\n\nWe never pay for:\n\n- fines\n- minibar drinks\n\n## Covered\n\nTaxis."
    )
    assert shown("Fines are paid.", text) == "Travel > Not covered: We never pay for: fines. minibar drinks."


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Employees get 25 days of paid leave.", "Staff receive 28 days of paid leave."),
        ("The notice period is 30 days.", "The notice period is now 60 days."),
        ("Unused days roll over.", "Unused days do not roll over."),
        ("The head of security is Ada Okafor.", "The head of security is Ben Lind."),
    ],
)
def test_sentences_on_one_subject_disagree(one, other):
    pair = Evidence(one, "Employee Handbook 2023"), Evidence(other, "Staff Policy")
    assert disagree(*pair)
    assert disagree(*reversed(pair))


@pytest.mark.parametrize(
    ("one", "other", "headings"),
    [
        ("We offer 12 weeks of paid parental leave.", "We offer 3 weeks of paid vacation.", ("", "")),
        ("We offer 12 weeks of paid parental leave.", "We offer 3 weeks of paid leave.", ("", "")),
        ("You get 12 weeks off.", "You get 3 weeks off.", ("Handbook\nNew parents", "Handbook\nVacation")),
        ("The limit for hotels is $200.", "The limit for meals is $50.", ("", "")),
        ("Notice is 30 days.", "Notice is 60 days.", ("Agreement with Acme", "Agreement with Borealis")),
        ("The term is two years.", "The term is 24 months.", ("", "")),
        ("Revenue was $70 million in 2023.", "Revenue was $84 million in 2024.", ("", "")),
        ("Acme ships pumps from Oslo.", "Borealis ships pumps from Turku.", ("", "")),
    ],
)
def test_another_subject_or_spelling_is_no_disagreement(one, other, headings):
    pair = Evidence(one, headings[0]), Evidence(other, headings[1])
    assert not disagree(*pair)
    assert not disagree(*reversed(pair))


class Agreeable:
    def weigh(self, premise, claim):
        return Opinion(5, 0)


PIECES = [
    *'|,;:\t\n\n\r #-*.\0"',
    "Pump ",
    "It is ",
    "$4 ",
    "0 ",
    "3 May",
    "than ",
    "total ",
    "Yes, ",
    "<tr><td>",
    "</tr>",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS, TEXTS, st.lists(TEXTS, max_size=3))
def test_any_supported_claim_cites_slices_of_its_evidence(claim, question, texts):
    evidence = [Evidence(text) for text in texts]
    finding = Checker(Agreeable(), Calibration()).check(claim, evidence, question=question)
    assert finding.citations or finding.verdict != "supported" or not finding.claims
    for each in finding.citations + finding.conflicts:
        assert texts[each.evidence][each.start : each.end] == each.quote
