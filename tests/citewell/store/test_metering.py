import pytest

from citewell.errors import BudgetSpent
from citewell.metering import Cost, Meter, current_meter, metering
from citewell.records.answers import Answer
from citewell.store import usage
from serving.counting import counted


def test_the_servers_budget_holds_for_a_user_with_none_and_lets_begun_work_finish(store, owner):
    meter = Meter(store.database, owner, 100)
    for _ in range(2):
        meter.hold(held := Cost(150, estimated=True))
        meter.settle(held, Cost(110, 10))
    assert store.column("SELECT (prompt_tokens, completion_tokens, estimated_tokens)::text FROM usage") == [
        "(220,20,0)"
    ]
    with pytest.raises(BudgetSpent):
        Meter(store.database, owner, 100).hold(Cost(1))

    with store.database.system() as connection:
        connection.execute("UPDATE users SET daily_tokens = 241 WHERE id = %s", (owner.id,))
    Meter(store.database, owner, 100).hold(Cost(1))


def test_postgres_shows_a_user_only_their_own_usage_and_no_hidden_collection(store, owner):
    outsider = store.user("outsider")
    store.add(owner, "a", "Text.")
    with store.database.system() as connection:
        for caller in (owner, outsider):
            usage.save(connection, caller, usage.Entry(collection="c", outcome="failed"))
    for caller, expected in ((owner, "c"), (outsider, None)):
        with store.database.as_caller(caller) as connection:
            assert connection.execute("SELECT user_id, collection FROM usage").fetchall() == [
                (caller.id, expected)
            ]


def test_a_run_that_is_resumed_after_an_approval_is_no_second_question(store, owner):
    @counted
    def answer(_, caller, named, *, resumed=None):
        current_meter().hold(Cost(7))
        blank = dict.fromkeys(("id", "question", "text", "reason", "generator", "backend"), "")
        yield Answer(status="answered", sentences=(), withheld=(), documents_cited=0, **blank)

    for resumed in (None, "the paused run"):
        with metering(store.database, owner, None):
            list(answer(None, owner, None, resumed=resumed))
    assert store.column("SELECT (count(outcome), sum(prompt_tokens))::text FROM usage") == ["(1,14)"]
