import uuid

import pytest

from citewell.errors import NotFound
from citewell.records.answers import Answer, Trace
from citewell.records.conversations import QuestionScope
from citewell.settings import Settings
from citewell.store import answers, retention, usage
from citewell.store.answer_parts import Basis


def answer_from(store, caller, version_ids):
    fields = dict.fromkeys(("question", "text", "reason", "generator", "backend"), "")
    answer = Answer(
        id=str(uuid.uuid4()), status="abstained", sentences=(), withheld=(), documents_cited=0, **fields
    )
    trace, basis = Trace(sources=(), draft="a passage"), Basis(frozenset(version_ids))
    with store.database.system() as connection:
        answers.save(connection, caller, answer, trace, basis, scope=QuestionScope(), collection="c")
    return answer


def test_old_versions_go_but_not_one_that_is_served_or_that_an_answer_saw(store, owner):
    for text in ("one", "two", "three"):
        store.add(owner, "a", text)
    store.upload(owner, "a", "four, not yet parsed")
    answer_from(store, owner, store.column("SELECT id FROM versions WHERE number = 1"))

    def left(**days):
        retention.purge(store.database, Settings(**days))
        return store.column("SELECT number FROM versions ORDER BY 1")

    assert left() == left(keep_versions_days=1) == [1, 2, 3, 4]
    assert left(keep_versions_days=0) == [1, 3, 4]
    assert left(keep_versions_days=0, keep_answers_days=0) == [3, 4]


def test_a_trace_can_go_before_its_answer(store, owner):
    answer = answer_from(store, owner, [])
    retention.purge(store.database, Settings(keep_traces_days=0, keep_answers_days=30))
    assert answers.get(store.database, owner, answer.id) == answer
    with pytest.raises(NotFound, match="grew old"):
        answers.get_trace(store.database, owner, answer.id)


def test_a_replacement_that_was_never_read_does_not_age_the_version_before_it(store, owner):
    store.add(owner, "a", "one")
    store.upload(owner, "a", "two, never parsed")
    store.column("UPDATE versions SET created_at = now() - interval '60 days' RETURNING id")
    store.add(owner, "a", "three")
    retention.purge(store.database, Settings(keep_versions_days=30))
    assert 1 in store.column("SELECT number FROM versions")


def test_no_copy_of_a_passage_or_a_question_outlives_its_setting(store, owner):
    answer_from(store, owner, [])
    assert store.column("SELECT body FROM answer_parts") == [{"draft": "a passage"}]
    store.column(
        """INSERT INTO surveys (collection_id, asker_id, question, options, finished_at)
           SELECT collection_id, asker_id, question, '{}', finished FROM answers,
           (VALUES ('done', now()), ('under way', NULL)) AS kinds (question, finished) RETURNING id"""
    )
    retention.purge(store.database, Settings(keep_traces_days=0))
    assert store.column("SELECT id FROM answer_parts UNION SELECT id FROM derivations") == []
    retention.purge(store.database, Settings(keep_answers_days=0))
    assert store.column("SELECT question FROM surveys") == ["under way"]


def test_usage_goes_by_whole_days_so_that_todays_budget_stays_spent(store, owner):
    with store.database.system() as connection:
        for age in (0, 1, 2):
            entry = usage.save(connection, owner, usage.Entry(prompt_tokens=age))
            connection.execute("UPDATE usage SET day = day - %s WHERE id = %s", (age, entry))
    retention.purge(store.database, Settings(keep_answers_days=0, keep_usage_days=1))
    assert store.column("SELECT prompt_tokens FROM usage ORDER BY 1") == [0, 1]
