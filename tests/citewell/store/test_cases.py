"""Who sees a case, and what is left of it, as its document comes, changes and goes."""

from contextlib import closing
from dataclasses import replace

import psycopg
import pytest
from psycopg.types.json import Jsonb

from citewell.errors import Conflict
from citewell.records.answers import REMOVED
from citewell.records.suites import Case, Gold, case_id
from citewell.store import cases, collections, documents, migrate, results, suites
from citewell.store.access import Caller
from citewell.store.database import Database
from citewell.store.documents import Edit

QUOTE = "The bonus is 9,000 euros."
BONUS = Case(
    id="bonus",
    question="Bonus?",
    expect="answer",
    answers=("nine",),
    evidence=(Gold(document="pay", quote=QUOTE),),
)
OTHER = Case(id="other", question="Why?")


@pytest.fixture
def writer(store, owner):
    caller = store.user("writer")
    store.collection(owner, writers=["user:writer"])
    return caller


@pytest.fixture
def save(store):
    def put(caller, *given):
        return suites.put(store.database, caller, "c", "s", kind="grounding", fields={}, given=given)

    return put


@pytest.fixture
def seen(store):
    def listed(caller):
        [suite] = suites.list_visible(store.database, caller)
        found = suites.list_cases(store.database, caller, suite.id)
        with store.database.system() as unguarded:
            assert cases.list_visible(unguarded, caller, suite.id) == found
        return found

    return listed


def with_gold(**fields):
    return replace(BONUS, evidence=(replace(BONUS.evidence[0], **fields),))


@pytest.mark.parametrize("readers", [None, []])
def test_a_delete_takes_the_quote_and_shows_the_rest_to_no_one_new(store, owner, writer, save, seen, readers):
    document = store.add(owner, "pay", QUOTE, readers=readers)
    save(owner, BONUS)
    documents.delete(store.database, owner, document.id)
    assert not store.column("SELECT id FROM cases k WHERE k::text LIKE '%%9,000%%'")
    left = [with_gold(quote=REMOVED)]
    assert (seen(owner), seen(writer)) == (left, left if readers is None else [])
    store.add(owner, "pay", "Redacted.")
    assert (seen(owner), seen(writer)) == (left, left if readers is None else [])


def test_a_case_follows_a_rename_even_when_saved_again_under_the_old_name(store, owner, writer, save, seen):
    document = store.add(owner, "pay", QUOTE)
    save(owner, BONUS)
    documents.edit(store.database, owner, document.id, Edit(), name="salaries")
    assert seen(writer) == [with_gold(document="salaries")]
    for _ in range(2):
        save(owner, replace(BONUS, kind="fact"))
    assert seen(writer) == [replace(with_gold(document="salaries"), kind="fact")]


@pytest.mark.parametrize("readers", [None, []])
def test_a_case_written_before_its_document_waits_for_that_ones_readers(
    store, owner, writer, save, seen, readers
):
    save(owner, BONUS)
    assert (seen(owner), seen(writer)) == ([BONUS], [])
    store.add(owner, "pay", QUOTE, readers=readers)
    assert seen(writer) == ([BONUS] if readers is None else [])


def test_a_redacted_replacement_does_not_open_the_old_quote(store, owner, writer, save, seen):
    store.add(owner, "pay", QUOTE, readers=[])
    save(owner, BONUS)
    store.add(owner, "pay", "The bonus is secret.", readers=None)
    assert (seen(owner), seen(writer)) == ([BONUS], [])


@pytest.mark.parametrize(("text", "shown"), [(f"{QUOTE} It is paid in May.", [BONUS]), ("Redacted.", [])])
def test_a_newcomer_sees_a_case_only_if_its_quote_outlived_the_update(store, owner, save, seen, text, shown):
    store.add(owner, "pay", QUOTE)
    save(owner, BONUS)
    store.add(owner, "pay", text)
    newcomer = store.user("newcomer")
    store.collection(owner, readers=["user:newcomer"])
    assert seen(newcomer) == shown


def test_a_save_keeps_the_cases_hidden_from_the_writer(store, owner, writer, save, seen):
    store.add(owner, "pay", QUOTE, readers=[])
    save(owner, BONUS)
    assert save(writer, *seen(writer), OTHER).owner == "owner"
    assert seen(owner) == [BONUS, OTHER]
    for guess in (BONUS, replace(BONUS, answers=("ten",))):
        with pytest.raises(Conflict, match="cannot read"):
            save(writer, guess)


def test_an_author_who_lost_access_keeps_the_question_and_can_save_it_back(store, owner, writer, save, seen):
    document = store.add(owner, "pay", QUOTE)
    save(writer, BONUS)
    documents.edit(store.database, owner, document.id, Edit(readers=[]))
    assert seen(writer) == [replace(BONUS, answers=(REMOVED,), evidence=())]
    save(writer, *seen(writer), OTHER)
    assert seen(owner) == [BONUS, OTHER]


def test_deleting_the_collection_takes_its_cases(store, owner, save):
    store.add(owner, "pay", QUOTE)
    save(owner, BONUS)
    collections.delete(store.database, owner, "c")
    assert not store.column("SELECT case_id FROM case_documents")


RELEASED_ROWS = """
    INSERT INTO users (name) VALUES ('owner'), ('reader');
    INSERT INTO collections (name, owner_id, readers) VALUES ('c', 1, '{user:reader}');
    INSERT INTO documents (collection_id, name, uploader_id, readers, version, serving_version)
        VALUES (1, 'pay', 1, '{}', 1, 1);
    INSERT INTO versions (document_key, number, source, sha256, size) VALUES (1, 1, 'file', '', 1);
    INSERT INTO suites (collection_id, name, kind, owner_id) VALUES (1, 's', 'grounding', 1);
    INSERT INTO runs (suite_id, trigger) SELECT id, 'manual' FROM suites"""


def test_cases_and_results_of_the_first_release_open_whole(database_url, monkeypatch):
    expected = [
        BONUS,
        replace(with_gold(document="later"), id="early"),
        replace(BONUS, id="drafted", origin="model-labelled"),
        Case(id="added", question="Bonus?", rejected=QUOTE, origin="added"),
    ]
    measured = [replace(BONUS, answers=("since changed",)), *expected[1:]]
    with monkeypatch.context() as earlier:
        earlier.setattr(migrate, "MIGRATIONS", {n: path for n, path in migrate.MIGRATIONS.items() if n <= 7})
        Database(database_url).close()
    with psycopg.connect(database_url) as connection:
        connection.execute(RELEASED_ROWS)

        def values(case):
            [(id,)] = connection.execute("INSERT INTO derivations VALUES (gen_random_uuid()) RETURNING id")
            if case.id != "early":
                connection.execute("INSERT INTO sightings VALUES (%s, 1)", (id,))
            body = cases.CASE.dump_python(case, mode="json")
            return {"id": id, "key": case.id, "origin": case.origin, "body": Jsonb(body)}

        for case, as_measured in zip(expected, measured, strict=True):
            connection.execute(
                """INSERT INTO cases (id, suite_id, key, origin, body)
                   SELECT %(id)s, id, %(key)s, %(origin)s, %(body)s FROM suites""",
                values(case),
            )
            connection.execute(
                """WITH x AS (INSERT INTO results (run_id, case_key, arm, scores)
                              SELECT id, %(key)s, 'pipeline', '{"correct": 1}' FROM runs RETURNING id)
                   INSERT INTO result_texts SELECT %(id)s, id, %(body)s, '{"text": "Nine."}' FROM x""",
                values(as_measured),
            )
        [(suite_id, run_id, document_id)] = connection.execute(
            "SELECT r.suite_id::text, r.id::text, d.id::text FROM runs r, documents d"
        )
    owner, reader = Caller(id=1, name="owner"), Caller(id=2, name="reader")
    with closing(Database(database_url)) as database:
        assert suites.list_cases(database, owner, suite_id) == expected
        found = results.list_visible(database, owner, run_id)
        assert [(each.case, each.detail["text"]) for each in found] == [(case, "Nine.") for case in measured]
        documents.delete(database, owner, document_id)
        assert (
            suites.list_cases(database, reader, suite_id)
            == results.list_visible(database, reader, run_id)
            == []
        )
        left = results.list_visible(database, owner, run_id)
        assert [each.scores["correct"] for each in left] == [1] * 4
        assert QUOTE not in repr([each for each in left if each.case.id != "early"])
        assert [each.case.question for each in left] == ["Bonus?", "Bonus?", REMOVED, "Bonus?"]


def test_an_edited_case_keeps_its_place_and_one_that_is_hidden_cannot_be_edited(
    store, owner, writer, save, seen
):
    store.add(owner, "pay", QUOTE, readers=[])
    suite = save(owner, BONUS, OTHER)
    edited = replace(BONUS, answers=("9,000",))
    suites.put_case(store.database, owner, suite.id, edited)
    assert (seen(owner), seen(writer)) == ([edited, OTHER], [OTHER])
    with pytest.raises(Conflict):
        suites.put_case(store.database, writer, suite.id, BONUS)


def test_an_edit_leaves_a_derived_case_hidden_and_purged_with_its_document(store, owner, writer, save, seen):
    document, suite = store.add(owner, "pay", QUOTE, readers=[]), save(owner)
    rated = Case(id=case_id("Bonus?"), question="Bonus?", rejected=QUOTE, origin="rated")
    with store.database.system() as connection:
        versions = results.versions_of(connection, [(document.id, 1)])
        derived = cases.DerivedCase(case=rated, version_ids=versions, typed="Bonus?")
        cases.add_derived(connection, suite.id, derived, None)
    edited = suites.put_case(store.database, owner, suite.id, replace(rated, question="Which bonus?"))
    assert (edited.id, edited.origin) == (case_id("Which bonus?"), "added")
    assert (seen(owner), seen(writer)) == ([edited], [])
    documents.delete(store.database, owner, document.id)
    assert not store.column("SELECT id FROM cases k WHERE k::text LIKE '%%9,000%%'")
