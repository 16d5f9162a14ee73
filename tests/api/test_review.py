"""The glossary and approved answers, with the real models."""

import uuid

import pytest

from citewell import Forbidden, Invalid, NotFound

CONTRACT = """# Supply agreement with {party}

This agreement is made with {party} (the "Supplier").

## Termination

The Supplier may end this agreement by giving {days} days' written notice to the Customer.
"""
DOCUMENTS = {
    "acme.md": CONTRACT.format(party="Acme Ltd", days=30),
    "globex.md": CONTRACT.format(party="Globex Ltd", days=90),
    "leave.md": "Each employee has 25 days of paid time off a year.",
    "desks.md": "WFH is allowed on Mondays and Fridays.",
    "pots.md": "The pot in the kitchen is cleaned every 3 days.",
}
TERMS = {"pto": "paid time off", "wfh": "working from home", "bluebird": "Acme Ltd", "r/c": "remote control"}


def stocked(client):
    name = client.put_collection(f"review-{uuid.uuid4().hex[:12]}", readers=["everyone"]).name
    for file, text in DOCUMENTS.items():
        client.upload(name, text.encode(), name=file)
    client.wait_for_collection(name)
    client.search(name, "pto")  # What it remembers must not outlast the edits.
    for term, meaning in TERMS.items():
        client.put_term(name, term, meaning)
    return name


@pytest.fixture(scope="module")
def glossed(admin):
    yield (name := stocked(admin))
    admin.delete_collection(name)


@pytest.mark.parametrize("mode", ["keyword", "vector", "hybrid"])
@pytest.mark.parametrize(
    ("query", "document"), [("PTO", "leave.md"), ("work from home", "desks.md"), ("bluebird", "acme.md")]
)
def test_search_finds_a_term_by_its_meaning_and_back(admin, glossed, mode, query, document):
    assert admin.search(glossed, query, mode=mode).hits[0].document_name == document


def test_an_edit_of_the_glossary_counts_from_the_next_search(admin, glossed):
    def found():
        return [hit.document_name for hit in admin.search(glossed, "zorp", mode="keyword").hits]

    assert found() == []
    admin.put_term(glossed, "zorp", "kitchen")
    assert found() == ["pots.md"]
    admin.put_term(glossed, "ZORP", "employee")
    assert found() == ["leave.md"]
    admin.delete_term(glossed, "Zorp")
    assert found() == []
    assert {each.term: each.meaning for each in admin.glossary(glossed)} == TERMS


@pytest.mark.parametrize(
    ("term", "meaning", "why"),
    [
        ("30", "sixty", "need a letter"),
        ("x", " ", "need a letter"),
        ("e-mail", "E mail", "same words"),
        ("hols", "PTO", "Give its meaning: 'paid time off'"),
        ("Acme Ltd", "Acme Limited", "what 'bluebird' means"),
        ("x" * 81, "long", "80"),
    ],
)
def test_an_entry_that_could_not_work_is_refused(admin, glossed, term, meaning, why):
    with pytest.raises(Invalid, match=why):
        admin.put_term(glossed, term, meaning)


def test_only_the_owner_edits_the_glossary(admin, glossed, owner):
    assert len(owner.glossary(glossed)) == len(TERMS)
    with pytest.raises(Forbidden):
        owner.put_term(glossed, "acme", "Globex Ltd")
    with pytest.raises(NotFound):
        admin.delete_term(glossed, "acme")


@pytest.mark.parametrize(
    ("question", "needle"),
    [("how many days of pto do I get?", "25 days"), ("How much notice must Bluebird give?", "30 days")],
)
def test_a_term_is_no_typo_and_a_nickname_no_absent_party(admin, glossed, question, needle):
    answer = admin.ask(glossed, question)
    assert (needle in answer.text, answer.documents_cited, answer.rewritten_question) == (True, 1, None)


def test_the_llm_is_told_what_a_term_means_and_its_sentences_are_checked_by_it(llm_admin, llm):
    name = stocked(llm_admin)
    true, false = (f"Bluebird may end the agreement with {days} days' written notice." for days in (30, 90))
    llm.play(f"{true} {false}")
    answer = llm_admin.ask(name, "How much notice must Bluebird give?")
    assert "Bluebird (Acme Ltd)" in llm_admin.trace(answer.id).prompt[-1]["content"]
    [shown], [withheld] = answer.sentences, answer.withheld
    assert (shown.text, withheld.text) == (true, false)
    assert {span.document_name for span in shown.spans} == {"acme.md"}

    claim, evidence = "Bluebird pays a fee of 400 euros.", ["Acme Ltd pays a fee of 400 euros."]
    assert [llm_admin.verify(claim, evidence, collection=each).supported for each in (None, name)] == [
        False,
        True,
    ]
    llm_admin.delete_collection(name)


def test_an_approved_answer_is_cited_and_text_pasted_into_one_keeps_its_readers(owner, shelf, new_user):
    reader = new_user("staff")
    owner.put_collection(shelf, readers=["group:staff"])
    private = owner.put_collection(f"{shelf}-private").name
    pay = "The chief engineer is paid 140,000 euros a year."
    owner.wait(owner.upload(private, f"Confidential. {pay}".encode(), name="pay.txt"))

    pasted = owner.approve_answer(shelf, "What do engineers earn?", f"It varies. {pay}")
    assert (pasted.readers, "pay.txt" in pasted.warnings[0]) == ((owner.principal,), True)
    document = owner.wait(owner.approve_answer(shelf, "How long is probation?", "It lasts six months."))
    assert (document.readers, document.metadata) == (None, {"approved_by": owner.me().name})
    owner.wait(pasted)

    [span] = reader.ask(shelf, "how long does probation last").sentences[0].spans
    assert (span.document_name, span.quote) == (
        "Approved answers/How long is probation?",
        "It lasts six months.",
    )
    assert [hit.document_id for hit in reader.search(shelf, pay).hits] == [document.id]
