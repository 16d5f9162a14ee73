from dataclasses import replace
from types import SimpleNamespace

import pytest

from citewell.errors import Invalid, TooLarge
from citewell.records.answers import Question
from citewell.text.glossary import Glossary
from serving.checking import Checker, Evidence
from serving.checking.entailment import Opinion
from serving.writing.grounding import check_sentence
from serving.writing.sentences import Drafted
from tests.passages import passage

TERMS = (
    "Norvane supplies the pumps. Invoices are due within thirty (30) days of receipt. "
    "The warranty does not cover water damage. The Buyer may cancel an order unless it has been shipped. "
    "The pump weighs 4.2 kg. The factory is in Tampere."
)


def check(checker, sentence, *texts, **options):
    evidence = [each if isinstance(each, Evidence) else Evidence(each) for each in texts or [TERMS]]
    return checker.check(sentence, evidence, **options)


def quotes(excerpts):
    return [excerpt.quote for excerpt in excerpts]


def contract(party, days):
    text = f"Either party may terminate with {days} days' written notice."
    return Evidence(text, f"Supply Agreement with {party}\nTermination", party)


def test_a_paraphrase_cites_the_one_sentence_that_says_it(checker):
    finding = check(checker, "You have 30 days from receipt to pay an invoice [3].", " ", TERMS)
    assert finding.verdict == "supported"
    [citation] = finding.citations
    assert citation.evidence == 1
    assert citation.quote == TERMS[citation.start : citation.end]
    assert citation.quote.startswith("Invoices are due")


def test_a_glossary_term_is_its_meaning_and_a_nickname_is_no_other_party(checker):
    glossary = Glossary({"pto": "paid time off", "Bluebird": "Acme"})
    leave = "Log your PTO in the portal. Staff get 25 days of paid time off."
    for sentence, cited in (
        ("Staff get 25 days of PTO.", "25 days"),
        ("Log your paid time off in the portal.", "Log"),
    ):
        finding = check(checker, sentence, leave, glossary=glossary)
        assert (finding.text, finding.verdict) == (sentence, "supported")
        assert cited in finding.citations[0].quote
    contracts = contract("Acme", 30), contract("Globex", 90)
    for days, is_supported in ((30, True), (90, False)):
        finding = check(
            checker, f"Bluebird may terminate with {days} days' notice.", *contracts, glossary=glossary
        )
        assert (finding.verdict == "supported") == is_supported


def test_a_glossary_has_no_say_in_another_collections_text(checker):
    passages = [
        replace(passage("Soup is served."), collection="menus"),
        passage("Globex pays a fee of 400 euros."),
    ]

    def verdict(collection):
        question = Question(text="Who pays?", glossaries={collection: Glossary({"Initech": "Globex"})})
        written = Drafted(text="Initech pays a fee of 400 euros.")
        return check_sentence(checker, question, written, passages, ()).verdict

    assert verdict("default") == "supported" != verdict("menus")


def test_a_claim_can_need_two_documents(checker):
    finding = check(
        checker,
        "The pump weighs 4.2 kg and is painted dark green.",
        TERMS,
        "All pumps are painted dark green.",
    )
    assert quotes(finding.citations) == ["The pump weighs 4.2 kg.", "All pumps are painted dark green."]


def test_a_repeated_source_is_cited_once(checker):
    assert len(check(checker, "The factory is in Tampere.", TERMS, TERMS, TERMS).citations) == 1


@pytest.mark.parametrize(
    ("sentence", "cause"),
    [
        ("Invoices are due within 45 days of receipt.", "Invoices are due"),
        ("Invoices are due within 30 business days of receipt.", "Invoices are due"),
        ("The pump weighs 4.2 pounds.", "The pump weighs"),
        ("The warranty covers water damage.", "The warranty"),
        ("The factory is not in Tampere.", "The factory"),
    ],
)
def test_a_changed_detail_is_contradicted_by_its_source(checker, sentence, cause):
    finding = check(checker, sentence)
    assert finding.verdict == "contradicted"
    assert finding.score < 0.5
    assert finding.citations[0].quote.startswith(cause)


@pytest.mark.parametrize(
    "sentence",
    ["Deliveries are insured against theft.", "Bananas are blue.", "The pump weighs 4.2 kg and is silent."],
)
def test_what_the_sources_leave_open_is_unsupported(checker, sentence):
    finding = check(checker, sentence)
    assert (finding.verdict, finding.citations) == ("unsupported", ())


@pytest.mark.parametrize(
    ("source", "quote"),
    [
        (TERMS, "The Buyer may cancel an order"),
        ("Unless the seal is broken, goods can be returned.", "goods can be returned."),
        ("It is not true that the fee is refundable.", "the fee is refundable."),
        ("No employee may accept gifts from suppliers.", "employee may accept gifts from suppliers."),
        ("Do not store the battery in direct sunlight.", "store the battery in direct sunlight."),
        (
            "Nothing in this Agreement grants the Buyer a licence.",
            "this Agreement grants the Buyer a licence.",
        ),
        ("We do not promise that the service is free of errors.", "the service is free of errors."),
    ],
)
def test_a_quote_that_drops_a_negation_or_condition_fails(checker, source, quote):
    assert quote in source
    assert check(checker, quote, source).verdict != "supported"


@pytest.mark.parametrize(
    ("sentence", "source"),
    [
        ("Store it below 8 degrees Celsius.", "Store it below 8 °C."),
        ("The pumps are sold in the United States.", "The pumps are sold in the U.S. and in Peru."),
        (
            "Ask for a return merchandise authorisation (RMA).",
            "Ask for an authorisation to return merchandise.",
        ),
    ],
)
def test_another_spelling_is_no_unknown_name(checker, sentence, source):
    assert "do not mention" not in str(check(checker, sentence, source).reason)


@pytest.mark.parametrize("opinion", [Opinion(-6, denial=0), Opinion(-1, denial=0.6)])
def test_shared_words_do_not_overrule_a_model_that_is_against_a_quote(checker, opinion):
    model = SimpleNamespace(weigh=lambda premise, claim: opinion)
    assert check(Checker(model, checker.calibration), "The factory is in Tampere.").verdict != "supported"


def test_a_quote_that_keeps_its_condition_passes(checker):
    assert check(checker, "The Buyer may cancel an order unless it has been shipped.").verdict == "supported"


@pytest.mark.parametrize(("plan", "verdict"), [("Team", "supported"), ("Basic", "contradicted")])
def test_a_pronoun_means_the_subject_before_it(checker, plan, verdict):
    source = "The Basic plan costs $5 a month. The Team plan costs $20 a month. Both plans include backups."
    finding = check(checker, "It costs $20 a month.", source, previous=[f"The {plan} plan includes backups."])
    assert finding.verdict == verdict


def test_a_source_pronoun_is_cited_with_its_antecedent(checker):
    source = "The office is small. Ingrid Solheim joined in spring. She leads the audit team."
    finding = check(checker, "Ingrid Solheim leads the audit team.", source)
    assert quotes(finding.citations) == ["Ingrid Solheim joined in spring.", "She leads the audit team."]


def test_list_items_are_read_under_their_lead_in(checker):
    source = "The warranty covers:\n- motors\n- seals\n\nThe warranty does not cover:\n- hoses\n- filters"
    result = checker.verify("The warranty covers:\n- seals\n- filters", [Evidence(source)])
    assert [each.verdict == "supported" for each in result.sentences] == [True, True, False]


def test_table_rows_are_read_under_their_header(checker):
    source = "| Plan | Seats | Price |\n|---|---|---|\n| Basic | 5 | $10 |\n| Team | 25 | $40 |"
    assert quotes(check(checker, "The Team plan has 25 seats.", source).citations) == ["| Team | 25 | $40 |"]
    assert check(checker, "The Team plan has 5 seats.", source).verdict == "contradicted"
    result = checker.verify(
        "| Plan | Price |\n|---|---|\n| Team | $40 |\n| Basic | $40 |", [Evidence(source)]
    )
    assert [each.claims for each in result.sentences] == [False, False, True, True]
    assert [each.verdict for each in result.sentences[2:]] == ["supported", "contradicted"]


def test_a_lead_in_neither_fails_a_text_nor_supports_one(checker):
    lead_in = "Here is a summary of the sources:"
    assert checker.verify(f"{lead_in}\n\nThe factory is in Tampere.", [Evidence(TERMS)]).supported
    assert not checker.verify(lead_in, [Evidence(TERMS)]).supported


@pytest.mark.parametrize(
    ("sentence", "question", "cited"),
    [
        ("Borealis requires 60 days' written notice to terminate.", "", 1),
        ("Either party may terminate with 30 days' notice.", "What notice does acme need?", 0),
        ("Acme requires 60 days' written notice to terminate.", "", None),
        ("Either party may terminate with 60 days' written notice.", "What notice does Acme need?", None),
        ("Zenith may terminate with 30 days' written notice.", "What notice does Zenith need?", None),
        ("Zenith may terminate with 30 days' written notice.", "", None),
    ],
)
def test_one_suppliers_clause_says_nothing_of_another(checker, sentence, question, cited):
    finding = check(checker, sentence, contract("Acme", 30), contract("Borealis", 60), question=question)
    if cited is None:
        assert finding.verdict != "supported"
    else:
        assert [each.evidence for each in finding.citations] == [cited]
        assert (finding.verdict, finding.conflicts) == ("supported", ())


def test_parties_are_told_apart_by_a_heading_inside_the_evidence(checker):
    texts = [
        f"Supply agreement with {party}.\n\nPayment is due in {days} days."
        for party, days in [("Acme", 30), ("Borealis", 60)]
    ]
    assert (
        check(checker, "Under the Acme agreement, payment is due in 30 days.", *texts).verdict == "supported"
    )
    assert (
        check(checker, "Under the Acme agreement, payment is due in 60 days.", *texts).verdict
        == "contradicted"
    )


def test_documents_that_disagree_are_both_given(checker):
    old = Evidence("Employees get 25 days of paid leave.", "Employee Handbook 2023", "old")
    new = Evidence("Employees get 28 days of paid leave. Sick leave is paid.", "Leave Policy", "new")
    finding = check(checker, "Employees get 25 days of paid leave.", old, new)
    assert finding.verdict == "supported"
    assert quotes(finding.conflicts) == ["Employees get 28 days of paid leave."]


@pytest.mark.parametrize(
    ("sentence", "evidence"),
    [
        (
            "Either party may terminate with 30 days' notice.",
            [contract("Acme", 30), contract("Borealis", 60)],
        ),
        (
            "Acme delivers within 5 days.",
            ["Acme delivers within 5 days.", "Borealis delivers within 9 days."],
        ),
        (
            "The Basic plan costs $5 a month.",
            ["The Basic plan costs $5 a month.", "The Team plan costs $9 a month."],
        ),
        (
            "Full-time staff get 25 days of leave.",
            ["Full-time staff get 25 days of leave.", "Part-time staff get 12 days of leave."],
        ),
    ],
)
def test_a_different_subject_is_no_conflict(checker, sentence, evidence):
    finding = check(checker, sentence, *evidence)
    assert (finding.verdict, finding.conflicts) == ("supported", ())


SHEET = "country,beer_servings,spirit_servings,wine_servings\nGeorgia,52,100,149\nGermany,346,117,175"
PLANS = "The Basic plan costs $12 a month. The Team plan costs $45 a month. The office is in Lyon."


def test_a_figure_from_the_next_column_is_refused_with_the_right_one(checker):
    finding = check(checker, "Germany has 175 beer servings.", SHEET)
    assert (finding.verdict, finding.reason) == ("contradicted", "The source says “346”, not “175”.")
    assert quotes(check(checker, "Germany has 346 beer servings.", SHEET).citations) == [
        "Germany,346,117,175"
    ]


@pytest.mark.parametrize(
    ("true", "false", "source", "cited"),
    [
        (
            "The Team plan costs $33 more than the Basic plan.",
            "The Basic plan costs $33 more than the Team plan.",
            PLANS,
            2,
        ),
        ("The two plans together cost $57 a month.", "The two plans together cost $58 a month.", PLANS, 2),
        (
            "Germany has more beer servings than Georgia.",
            "Georgia has more beer servings than Germany.",
            SHEET,
            2,
        ),
        (
            "We sell three kinds of part.",
            "We sell five kinds of part.",
            "We sell:\n- pumps\n- hoses\n- seals",
            4,
        ),
    ],
    ids=["difference", "sum", "comparison", "count"],
)
def test_arithmetic_is_worked_out_and_its_operands_cited(checker, true, false, source, cited):
    finding = check(checker, true, source)
    assert (finding.verdict, len(finding.citations)) == ("supported", cited)
    assert check(checker, false, source).verdict != "supported"


def test_passages_on_different_subjects_are_not_joined(checker):
    vacation = Evidence("Everyone gets 26 vacation days. They are booked online.", "Vacation", "a")
    budget = Evidence("Each person has $1,500. What is left does not roll over.", "Learning budget", "b")
    assert check(checker, "Vacation days do not roll over.", vacation, budget).verdict != "supported"


@pytest.mark.parametrize(
    ("answer", "is_supported"),
    [
        ("No.", True),
        ("Yes.", False),
        ("No, it is not covered.", True),
        ("Yes, water damage is not covered.", False),
    ],
)
def test_a_yes_or_no_is_checked_against_the_question(checker, answer, is_supported):
    finding = check(checker, answer, question="Does the warranty cover water damage?")
    assert (finding.verdict == "supported") == is_supported


def test_a_link_must_lead_where_the_source_does(checker):
    source = "Pay on the [billing page](https://pay.example/bills)."
    assert check(checker, source, source).verdict == "supported"
    assert "address" in check(checker, source.replace("pay.example", "other.example"), source).reason


def test_a_text_scores_as_its_weakest_sentence(checker):
    text, evidence = "The factory is in Tampere. It employs robots.", [Evidence(TERMS)]
    result = checker.verify(text, evidence)
    assert [each.verdict for each in result.sentences] == ["supported", "unsupported"]
    assert (result.supported, result.score) == (False, result.sentences[1].score)
    assert result.score == min(map(checker.calibration.score, checker.signs(text, evidence)))


def test_strict_raises_the_bar_and_leaves_the_score(checker):
    sentence, source = "Employees can work remotely.", "Employees are permitted to do their work remotely."
    exacting = Checker(checker.model, checker.calibration.model_copy(update={"strict": 1}), checker.quick)
    usual, strict = (check(exacting, sentence, source, strict=each) for each in (False, True))
    assert (usual.verdict, strict.verdict) == ("supported", "unsupported")
    assert usual.score == strict.score


@pytest.mark.parametrize("evidence", [[], [""], [" \n", "---"]])
def test_no_evidence_supports_nothing(checker, evidence):
    assert not checker.verify("The factory is in Tampere.", [Evidence(each) for each in evidence]).supported


def test_a_claim_too_long_to_read_whole_is_refused(checker):
    finding = check(checker, "The factory is in Tampere and " * 60 + "it burned down.")
    assert finding.verdict == "unsupported"
    assert "too long" in finding.reason


def test_a_fact_is_found_deep_in_text_with_no_full_stops(checker):
    source = "lorem ipsum dolor " * 3000 + "the valve opens at night " + "sit amet " * 3000
    [citation] = check(checker, "The valve opens at night.", source).citations
    assert "the valve opens at night" in citation.quote == source[citation.start : citation.end]


@pytest.mark.parametrize(("text", "error"), [(" \n", Invalid), ("It is red. " * 201, TooLarge)])
def test_a_blank_or_endless_text_is_refused(checker, text, error):
    with pytest.raises(error):
        checker.verify(text, [Evidence(TERMS)])


def test_a_condition_binds_however_long_its_sentence_is(checker):
    claim = "The Supplier shall refund all prepaid fees to the Customer"
    extras = ", together with interest at the statutory rate from the day of payment" * 11
    finding = checker.check(f"{claim}.", [Evidence(f"{claim}{extras}, unless negligence caused the breach.")])
    assert finding.verdict == "unsupported"
    assert "unless negligence" in finding.reason


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("Water is wet.", "unsupported"),
        ("Ice is cold.", "unsupported"),
        ("Bananas are yellow.", "unsupported"),
        ("Pets may come along.", "supported"),
    ],
)
def test_a_claim_with_no_word_of_the_source_must_be_a_paraphrase_and_no_commonplace(checker, claim, verdict):
    source = (
        "Bolt Inc is the supplier of cleaning services. Fees are 1,200 euros a month. "
        "Dogs are allowed on board. The canteen sells fruit and sandwiches."
    )
    assert check(checker, claim, source).verdict == verdict
