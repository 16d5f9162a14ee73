"""Who sees what of a shared answer, and what the fixes made from it let others see."""

import uuid
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import psycopg
import pytest

from citewell import Answer, Forbidden, Hit, Invalid, NotFound, Sentence, Span, Step, Trace
from citewell.records.answers import REMOVED
from citewell.records.conversations import QuestionScope
from citewell.records.documents import KEEP
from citewell.records.feedback import Feedback
from citewell.records.suites import Case, Turn
from citewell.store import (
    answers,
    approved,
    cases,
    citation_counts,
    documents,
    feedback,
    results,
    review,
    runs,
    suites,
    training_data,
)
from citewell.store.access import Caller
from citewell.store.answer_parts import Basis
from citewell.store.database import Database
from evals.grounding.gathering import gather
from evals.review.cases import add_case
from tests.citewell.store.test_migrate import migrate_to


@pytest.fixture
def asker(store, owner):
    store.collection(owner, readers=["everyone"], writers=["user:asker"])
    return store.user("asker", groups=["hr"])


def add(store, caller, name, collection="c", **fields):
    return store.add(caller, name, f"{name} text", collection=collection, **fields)


def span(document):
    place = {"collection": document.collection, "document_id": document.id, "document_name": document.name}
    return Span(**place, version=1, start=0, end=1, quote=f"{document.name} text")


def ask(store, caller, question, *cited, collection="c", nearest=(), given=(), **fields):
    """Store an answer that quotes these documents, or a decline."""
    said = [Sentence(text=span(d).quote, verdict="supported", score=1, citations=(span(d),)) for d in cited]
    hits = tuple(Hit(**vars(span(each)), score=1, metadata={}) for each in nearest)
    answer = Answer(
        id=str(uuid.uuid4()),
        question=question,
        status="answered" if cited else "abstained",
        text=" ".join(each.text for each in said),
        sentences=tuple(said),
        withheld=(),
        reason=None if cited else f"Nothing on {fields.get('rewritten_question', question)}",
        nearest=hits,
        documents_cited=len(cited),
        generator="extractive:test",
        backend="",
        **fields,
    )
    with store.database.system() as connection:
        trace = Trace(sources=hits, draft="A draft.")
        answers.save(
            connection,
            caller,
            answer,
            trace,
            Basis(frozenset(given)),
            scope=QuestionScope(),
            collection=collection,
        )
    return answer.id


def rate(store, caller, answer_id, share=True, **fields):
    return feedback.put(store.database, caller, answer_id, Feedback(rating="down", share=share, **fields))


def items(store, caller, collection="c", done=False):
    return [
        item
        for declines in (False, True)
        for item in review.latest(store.database, caller, collection, declines=declines, done=done, limit=50)
    ]


def make_case(store, caller, answer_id, question="", correction=""):
    return add_case(
        store.database, caller, "c", answer_id, suite="s", question=question, correction=correction
    )


def approve(store, caller, answer_id=None, *copied_from, question="Why?", readers=KEEP):
    pieces = [
        set(store.column("SELECT v.id FROM versions v JOIN documents d ON d.key = document_key "
                         "WHERE d.id = ANY(%s::uuid[])", [each.id for each in piece]))
        for piece in copied_from
    ]  # fmt: skip
    sources = {"answer_id": answer_id, "copied_from": pieces, "readers": readers}
    return approved.save(store.database, caller, "c", question, str(uuid.uuid4()), **sources)


def test_the_owner_sees_their_own_and_what_is_sent_until_it_is_taken_back(store, owner, asker):
    handbook = add(store, owner, "handbook")
    sent, private = (ask(store, asker, question, handbook) for question in ("Sent?", "Private?"))
    follow_up = ask(store, asker, "And then?", rewritten_question="Am I fired? And then?")
    for caller, question, *cited in [(asker, "Unsent?"), (owner, "Mine?"), (owner, "Fine?", handbook)]:
        ask(store, caller, question, *cited)
    rate(store, asker, private, share=False)
    rate(store, asker, follow_up)
    assert rate(store, asker, sent, comment="Old.", correction="25").collections == ("c",)

    first, *declined = items(store, owner)
    assert (first.asker, first.comment, first.correction) == ("asker", "Old.", "25")
    assert [each.text for each in first.sentences] == ["handbook text"]
    assert [each.question for each in declined] == ["And then?", "Mine?"]
    assert "fired" not in repr([declined, make_case(store, owner, follow_up)])
    with pytest.raises(Forbidden):
        items(store, asker)
    for attempt in (
        lambda: make_case(store, owner, private),
        lambda: answers.get(store.database, owner, sent),
    ):
        with pytest.raises(NotFound):
            attempt()
    with store.database.as_caller(owner) as connection:
        others = "SELECT id::text FROM answers WHERE asker_id <> caller_id()"
        assert {row.id for row in connection.execute(others)} == {sent, follow_up}
        parts = f"SELECT DISTINCT record FROM answer_parts WHERE answer_id::text IN ({others})"
        assert connection.execute(parts).fetchall() == [("answer",)]

    review.set_done(store.database, owner, "c", sent, done=True)
    assert [each.id for each in items(store, owner, done=True)] == [sent]
    assert [each.items for each in review.waiting(store.database, owner)] == [1]
    assert review.waiting(store.database, asker) == []
    assert make_case(store, owner, sent).answers == ("25",)
    rate(store, asker, sent, comment="Still old.")
    suite_id = items(store, owner)[0].suite_id
    assert len(suites.list_cases(store.database, owner, suite_id)) == 2

    rate(store, asker, sent, share=False)
    feedback.delete(store.database, asker, follow_up)
    assert [each.question for each in items(store, owner)] == ["Mine?"]
    assert suites.list_cases(store.database, owner, suite_id) == []


def test_a_shared_answer_has_no_text_of_a_hidden_or_deleted_document(store, owner, asker):
    handbook, payroll = add(store, owner, "handbook"), add(store, asker, "payroll", readers=["group:hr"])
    answer_id = ask(store, asker, "Pay?", handbook, payroll)
    rate(store, asker, answer_id, comment="Wrong.", correction="payroll says 90")
    rate(store, asker, ask(store, asker, "Bonus?", nearest=[payroll]))

    item, _ = listed = items(store, owner)
    assert [each.text for each in item.sentences] == ["handbook text", REMOVED]
    assert (item.removed, item.comment, item.correction) == (True, "Wrong.", REMOVED)
    assert "payroll" not in repr(listed)
    assert "payroll" in repr(items(store, store.user("root", admin=True)))
    with pytest.raises(Invalid, match="Give the right answer"):
        make_case(store, owner, answer_id)
    assert suites.list_visible(store.database, owner) == []
    assert "payroll" not in repr(make_case(store, owner, answer_id, correction="80"))

    documents.delete(store.database, owner, handbook.id)
    assert "handbook" not in repr(items(store, owner))
    with store.database.system() as connection:
        answers.purge(connection, [answer_id])
    assert store.column("SELECT count(*) FROM cases UNION ALL SELECT count(*) FROM reviewed") == [0, 0]


def test_what_an_outside_tool_told_the_asker_is_not_shared(store, owner, asker):
    step = Step(number=1, tool="crm.find", arguments={}, status="done", summary="", needless=False, seconds=1)
    rate(
        store, asker, ask(store, asker, "Who?", add(store, owner, "handbook"), steps=(step,)), correction="Bo"
    )
    [item] = items(store, owner)
    assert ([each.text for each in item.sentences], item.correction) == ([REMOVED], REMOVED)


def test_an_answer_across_collections_goes_to_the_owners_that_it_concerns(store, owner, asker):
    other, bystander = store.user("other"), store.user("bystander")
    store.collection(other, "legal", readers=["group:hr"])
    store.collection(bystander, "menus", readers=["everyone"])
    handbook, lease = add(store, owner, "handbook"), add(store, other, "lease", "legal")
    both = ask(store, asker, "Both?", handbook, lease, collection=None)
    declined = ask(store, asker, "Neither?", collection=None, nearest=[lease, handbook])
    ask(store, other, "Own?", collection=None, nearest=[lease])

    assert rate(store, asker, both).collections == ("c", "legal")
    assert rate(store, asker, declined).collections == ("legal",)
    assert [each.text for item in items(store, owner) for each in item.sentences] == [
        "handbook text",
        REMOVED,
    ]
    assert [each.question for each in items(store, other, "legal")] == ["Both?", "Neither?", "Own?"]
    assert items(store, bystander, "menus") == []

    rate(store, asker, declined, collections=("menus",))
    assert feedback.get(store.database, asker, declined).collections == ("menus",)
    assert "Neither?" not in repr(items(store, other, "legal"))
    with pytest.raises(NotFound):
        rate(store, owner, ask(store, owner, "Mine?"), collections=("legal",))


def test_citation_counts_show_no_hidden_document_and_no_one_persons_questions(store, owner, asker):
    popular, lonely, _ = (add(store, owner, name) for name in ("popular", "lonely", "unread"))
    payroll = add(store, asker, "payroll", readers=["group:hr"])

    def counts():
        most, least = citation_counts.extremes(store.database, owner, "c", 10)
        assert [each.answers for each in least] == sorted(each.answers for each in least)
        assert {each.name for each in least} == {"popular", "lonely", "unread"}
        return [(each.name, each.answers) for each in most]

    def age(days):
        store.column("UPDATE answers SET created_at = created_at - %s * interval '1 day' RETURNING 1", days)

    for person in (asker, store.user("b", groups=["hr"]), store.user("c", groups=["hr"])):
        ask(store, person, "?", popular, popular, payroll, nearest=[lonely])
        ask(store, asker, "?", lonely)
    assert counts() == []
    age(7)
    assert counts() == [("popular", 3)]
    ask(store, asker, "?", popular)
    age(7)
    assert counts() == [("popular", 3)]
    ask(store, owner, "?", lonely)
    rate(store, asker, ask(store, asker, "?", lonely))
    assert counts() == [("popular", 3), ("lonely", 2)]
    age(100)
    assert counts() == []


def test_an_approved_answer_is_for_those_who_may_read_what_it_draws_on(store, owner, asker):
    store.collection(owner, "board", readers=["group:hr", "group:board"])
    store.collection(owner, "public", readers=["everyone"])
    handbook, menu = add(store, owner, "handbook"), add(store, owner, "menu", "public")
    payroll, minutes = (
        add(store, owner, "payroll", readers=["group:hr", "user:x"]),
        add(store, owner, "minutes", "board"),
    )

    def readers(*cited, copied=(), **fields):
        rate(store, asker, answer_id := ask(store, asker, "?", *cited))
        document = approve(store, owner, answer_id, *copied, question=answer_id, **fields)
        assert [each.approved_id for each in items(store, owner) if each.id == answer_id] == [document.id]
        assert bool(document.warnings) == (document.readers is not None)
        return document.readers

    assert readers(handbook, menu) is None
    assert readers(handbook, payroll) == readers(copied=[[payroll]]) == ("group:hr", "user:x")
    assert readers(minutes) == ("group:hr", "group:board", "user:owner")
    assert readers(payroll, minutes) == ("group:hr",)
    assert readers(copied=[[payroll, handbook]]) is None
    assert readers(payroll, readers=None) is None

    # A redacted replacement opens nothing that came before it, and nor does a second approval.
    rate(store, asker, before := ask(store, asker, "?", payroll))
    store.add(owner, "payroll", "redacted", readers=None)
    first = approve(store, owner, before)
    assert "group:hr" in first.readers
    assert (approve(store, owner).readers, approve(store, owner, None, [minutes]).version) == (
        first.readers,
        3,
    )
    assert "group:board" not in approve(store, owner, None, [minutes]).readers
    with pytest.raises(Forbidden):
        approve(store, asker)


@pytest.mark.parametrize(
    ("readers", "principals", "expected"),
    [
        (None, [], None),
        (["user:owner", "group:hr"], [], ("user:owner", "group:hr")),
        (None, ["user:owner"], ()),
    ],
)
def test_an_approved_answer_keeps_the_readers_of_a_databases_rows(
    store, owner, readers, principals, expected
):
    store.column(
        """INSERT INTO databases VALUES (DEFAULT, 1, 'shop', '', '', %s, '{}', '{"*": ""}') RETURNING id""",
        readers,
    )
    rows = store.column(
        "INSERT INTO table_versions VALUES (DEFAULT, 1, '', 't', '', %s) RETURNING id", principals
    )
    rate(store, owner, answer_id := ask(store, owner, "?", add(store, owner, "handbook"), given=rows))
    assert approve(store, owner, answer_id).readers == expected


def test_a_rating_shared_before_there_was_a_review_is_not_sent_to_the_owner(database_url, monkeypatch):
    migrate_to(16, database_url, monkeypatch)
    with psycopg.connect(database_url) as connection:
        connection.execute(
            """INSERT INTO users (name) VALUES ('owner'), ('asker');
               INSERT INTO collections (name, owner_id) VALUES ('c', 1);
               INSERT INTO answers (id, asker_id, collection_id, answer)
                   SELECT gen_random_uuid(), 2, 1, jsonb_build_object(
                       'id', '', 'question', q, 'status', 'abstained', 'documents_cited', 0, 'generator', '',
                       'backend', '') FROM unnest('{shared,private}'::text[]) AS q;
               INSERT INTO feedback SELECT id, 'down', 'Rude.', '25', answer->>'question' = 'shared'
                   FROM answers"""
        )
    with closing(Database(database_url)) as database:
        sent = review.latest(database, Caller(id=1, name="owner"), "c", declines=True, done=False, limit=9)
    assert not sent


def test_a_suite_that_gathers_ratings_does_not_show_the_questions_before_a_shared_one(store, owner, asker):
    rate(store, asker, ask(store, asker, "And then?", rewritten_question="Am I fired? And then?"))
    rate(store, asker, ask(store, asker, "Alone?"))
    suite = suites.put(store.database, owner, "c", "s", kind="grounding", fields={}, given=None)
    gather(SimpleNamespace(suite=suite, caller=owner, database=store.database), recent=0, rated=True)
    assert [case.question for case in suites.list_cases(store.database, owner, suite.id)] == ["Alone?"]


def test_tuning_takes_only_shared_ratings_that_say_which_document_was_right(store, owner, asker):
    lease, pets = add(store, owner, "lease"), add(store, owner, "pets")
    for question, rating, share, fields in (
        ("Shared?", "up", True, {}),
        ("Private?", "up", False, {}),
        ("Wrong?", "down", True, {}),
        ("And that?", "up", True, {"rewritten_question": "And the lease?"}),
    ):
        answer_id = ask(store, asker, question, lease, nearest=[pets], **fields)
        feedback.put(store.database, asker, answer_id, Feedback(rating=rating, share=share))
    [collection_id] = store.column("SELECT id FROM collections")
    with store.database.system() as connection:
        [found] = training_data.rated(connection, collection_id, 10)
    assert found == ("Shared?", store.column("SELECT key FROM documents WHERE name = 'lease'"))


def derived_case(store, owner, **fields):
    """A suite with a case that was gathered from a conversation."""
    suite = suites.put(store.database, owner, "c", "s", kind="grounding", fields={}, given=None)
    case = Case(id="leave", question="Leave?", history=(Turn(question="Am I fired?"),), origin="rated")
    with store.database.system() as connection:
        derived = cases.DerivedCase(case=case, version_ids=[], typed=case.question, **fields)
        cases.add_derived(connection, suite.id, derived, None)
    return suite, replace(case, history=())


def test_an_edited_case_still_ends_with_its_share(store, owner, asker):
    rate(store, asker, sent := ask(store, asker, "Leave?"))
    case = make_case(store, owner, sent, correction="25")
    suite_id = items(store, owner)[0].suite_id
    edited = suites.put_case(store.database, owner, suite_id, replace(case, answers=("26",)))
    assert suites.list_cases(store.database, owner, suite_id) == [edited]
    assert items(store, owner)[0].suite_id == suite_id
    rate(store, asker, sent, share=False)
    assert suites.list_cases(store.database, owner, suite_id) == []


def test_an_edit_shows_no_private_case_and_asks_nothing_new_after_hidden_turns(store, owner, asker):
    suite, case = derived_case(store, owner, private_to=asker.id)
    suites.put_case(store.database, asker, suite.id, replace(case, question="And why is that?"))
    assert len(suites.list_cases(store.database, asker, suite.id)) == 1
    assert suites.list_cases(store.database, owner, suite.id) == []
    assert not store.column("SELECT id FROM cases k WHERE k::text LIKE '%%fired%%'")


def test_a_result_does_not_repeat_the_hidden_turns_of_its_case(store, owner, asker):
    suite, case = derived_case(store, owner)
    run = runs.start(store.database, owner, suite.id)
    detail = results.Detail({"text": "25 days.", "rewritten_question": "Am I fired? Leave?"})
    with store.database.system() as connection:
        results.add(connection, run.id, cases.load(connection, suite.id)[case.id], "pipeline", {}, [detail])
    [result] = results.list_visible(store.database, owner, run.id)
    assert result.detail == {"text": "25 days.", "rewritten_question": None}


def test_questions_that_differ_only_in_a_dot_or_a_slash_are_two_documents():
    assert approved._name("Is leave 1.2 days?") != approved._name("Is leave 1/2 days?")
    assert approved._name("Leave is long.") == approved._name("Leave is long")
