"""Asking with a JSON schema: with the extractive reader, and with a scripted model."""

import json
import uuid

import pytest

from citewell import Invalid, Unavailable
from tests.scripted_llm import Reply

CONTRACT = """# Services agreement: {party}

This agreement is between {party} Ltd (the "Supplier") and Northwind Ltd (the "Customer").

The start date is 1 March 2025. The initial term is two years. The agreement renews automatically.

The monthly fee is ${fee}. Invoices are payable within 14 days.

The notice period is {notice} days. The governing law is the law of {law}.

The services are hosting, backups and support. The agreement is not exclusive.
"""
QUESTION = "Extract the key terms of the Acme agreement."
FIELDS = {
    "start_date": {"type": "string", "format": "date"},
    "term_months": {"type": "integer", "description": "The initial term"},
    "monthly_fee": {"type": "number"},
    "notice_days": {"type": "integer", "description": "The notice period"},
    "governing_law": {"type": "string", "enum": ["Ireland", "Sweden"]},
    "renews": {"type": "boolean", "description": "The agreement renews automatically"},
    "exclusive": {"type": "boolean", "description": "The agreement is exclusive"},
    "services": {"type": "array", "items": {"type": "string"}},
    "insurer": {"type": "string"},
}
TRUTH = {
    "start_date": "2025-03-01",
    "term_months": 24,
    "monthly_fee": 4500,
    "notice_days": 60,
    "governing_law": "Ireland",
    "renews": True,
    "exclusive": False,
    "services": ["hosting", "backups", "support"],
    "insurer": None,
}


def contracts(client):
    """Asks for these fields of one of two contracts that differ only in their particulars."""
    shelf = client.put_collection(f"contracts-{uuid.uuid4().hex[:12]}").name
    for party, fee, notice, law in (("Acme", "4,500", 60, "Ireland"), ("Globex", "900", 90, "Sweden")):
        text = CONTRACT.format(party=party, fee=fee, notice=notice, law=law)
        client.upload(shelf, text.encode(), name=f"{party}.md")
    client.wait_for_collection(shelf)

    def ask(fields=FIELDS, question=QUESTION, **more):
        answer = client.ask(shelf, question, schema={"type": "object", "properties": fields}, **more)
        for value in answer.values:
            assert bool(value.citations) == (value.value is not None) == (value.reason is None)
            for span in value.citations:
                assert (span.document_name, span.quote) == (
                    "Acme.md",
                    client.text(span.document_id)[span.start : span.end],
                )
        assert client.answer(answer.id) == answer
        return answer

    return ask


@pytest.fixture(scope="module")
def read(admin):
    return contracts(admin)


@pytest.fixture(scope="module")
def written(llm_admin):
    return contracts(llm_admin)


def test_the_reader_copies_each_value_from_the_contract_that_was_named(read):
    answer = read()
    assert answer.data == TRUTH
    assert {v.path: v.citations[0].quote for v in answer.values if v.value}[
        "/term_months"
    ] == "The initial term is two years."


def test_one_blank_is_the_answer_to_the_question(read):
    assert read({"days": {"type": "integer"}}, "Within how many days are Acme's invoices payable?").data == {
        "days": 14
    }


def test_a_party_with_no_contract_gets_only_nulls(read):
    answer = read(question="Extract the key terms of the Initech agreement.")
    assert (answer.status, answer.data) == ("abstained", dict.fromkeys(FIELDS))
    assert "Initech" in answer.reason


@pytest.mark.parametrize("other", [{"agent": True}, {"unsupported": "flag"}])
def test_an_option_that_would_go_unheeded_is_refused(read, other):
    with pytest.raises(Invalid, match=next(iter(other))):
        read(**other)


def test_a_models_true_values_stand(written, llm):
    llm.play(json.dumps(TRUTH))
    assert written().data == TRUTH
    assert "Globex" not in llm.requests[0]["messages"][-1]["content"]


def test_a_models_false_values_are_null_each_with_its_reason(written, llm):
    false = {
        "start_date": "the first of March",
        "term_months": 2,
        "monthly_fee": 900,
        "notice_days": 14,
        "governing_law": "Sweden",
        "renews": False,
        "exclusive": True,
        "services": ["catering", "hosting", "hosting"],
        "insurer": "Northwind Ltd",
        "unasked": 1,
    }
    llm.play(json.dumps(false))
    answer = written()

    assert answer.data == dict.fromkeys(FIELDS) | {"services": ["hosting"]}
    assert [value.path for value in answer.values if value.value] == ["/services/0"]
    assert "The notice period is 14 days." in [sentence.text for sentence in answer.withheld]


def test_the_values_of_a_listed_object_are_checked_as_its_own(written, llm):
    party = {"type": "object", "properties": {"name": {"type": "string"}, "role": {"type": "string"}}}
    proposed = [("Acme Ltd", "Supplier"), ("Hooli Ltd", "Customer"), ("Northwind Ltd", "Supplier")]
    llm.play(json.dumps({"parties": [{"name": name, "role": role} for name, role in proposed]}))
    answer = written({"parties": {"type": "array", "items": party}})

    assert answer.data == {
        "parties": [{"name": "Acme Ltd", "role": "Supplier"}, {"name": "Northwind Ltd", "role": None}]
    }


def test_a_reply_that_is_cut_off_keeps_its_whole_values_and_one_that_is_no_json_fails(written, llm):
    llm.play(Reply('{"notice_days": 60, "governing_law": "Irel', finish="length"))
    answer = written()
    assert answer.data == dict.fromkeys(FIELDS) | {"notice_days": 60}
    assert "ran out of tokens" in answer.notices[0]

    llm.play("Here is the object you asked for.")
    with pytest.raises(Unavailable, match="response_format"):
        written()
