from serving.agent.leads import second_query
from tests.passages import passage

PAYROLL = passage(
    "Our payroll runs on Tallybook, which Ledger Partners set up in March.", name="it", title="Systems"
)
QUESTION = "What notice period has the system that runs our payroll?"


def test_a_document_with_the_name_as_its_title_leads_before_one_that_mentions_a_name():
    mentions = passage("Ledger Partners bill by the hour.", name="advisers", title="Advisers")
    titled = passage(
        "Either side may end this with 90 days' notice.", name="terms", title="Tallybook (terms)"
    )
    assert (
        second_query(QUESTION, [PAYROLL], lambda _: [mentions, titled])
        == "Tallybook: What notice period has the"
    )
    assert second_query(QUESTION, [PAYROLL], lambda _: [mentions]).startswith("Ledger Partners: What notice")


def test_there_is_no_second_step_where_no_other_document_has_a_name():
    other = passage("Notice of a holiday is two weeks.", name="leave", title="Leave")
    assert second_query(QUESTION, [PAYROLL, other], lambda _: [PAYROLL, other]) is None


def test_there_is_no_second_step_where_the_best_hit_leaves_nothing_open():
    titled = passage("Tallybook keeps accounts.", name="terms", title="Tallybook")
    assert second_query("What does payroll run on?", [PAYROLL], lambda _: [titled]) is None


def test_a_title_that_is_an_ordinary_word_of_the_question_is_no_lead():
    ordinary, named = (passage("Ninety days.", name=each, title=each) for each in ("Notice", "Tallybook"))
    assert second_query(QUESTION, [PAYROLL], lambda _: [ordinary, named]).startswith("Tallybook: ")
