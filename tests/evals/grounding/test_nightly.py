"""The schedule, through real Celery beat and the real worker. Time passes by moving due dates in Postgres."""

import subprocess
from collections import Counter
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import psycopg
import pytest

from cli.stack.environment import python
from tests.evals.grounding.handbook import CASES, SENTENCES, figures, finished, honest, topic_of
from tests.local_stack import eventually
from tests.scripted_llm import Reply

NIGHTLY = {"options": {"arms": ["pipeline"]}, "nightly": {"hour": 2, "minute": 30, "timezone": "Asia/Tokyo"}}
ITS_JOB = "payload->>'run' = %s"


@pytest.fixture
def sql(llm_stack):
    with psycopg.connect(llm_stack.database_url, autocommit=True) as connection:
        yield lambda query, *values: connection.execute(query, values).rowcount


@pytest.fixture
def second_scheduler(llm_stack):
    environment = llm_stack.env | {"CITEWELL_BROKER_URL": llm_stack.broker_url}
    with subprocess.Popen(python("workers", "beat"), env=environment) as beat:
        yield
        beat.kill()


def miss_three_nights(sql, suite):
    sql("UPDATE suites SET next_run_at = next_run_at - interval '3 days' WHERE id = %s", suite.id)


def test_missed_nights_are_caught_up_with_one_run_even_by_two_schedulers(
    llm_stack, llm, evals, handbook, sql, second_scheduler
):
    def catch_up(suite):
        assert not evals.runs(suite.id)
        miss_three_nights(sql, suite)
        return finished(evals, eventually(lambda: evals.runs(suite.id))[0])

    llm.play(honest)
    first, second = (evals.put_suite(handbook, name, "grounding", CASES[:1], **NIGHTLY) for name in "ab")
    assert f"{first.next_run_at.astimezone(ZoneInfo('Asia/Tokyo')):%H:%M}" == "02:30"
    # Only the second scheduler can start this run, so both are at work for the next.
    llm_stack.child("beat").suspend()
    try:
        runs = [catch_up(first)]
    finally:
        llm_stack.child("beat").resume()
    runs.append(catch_up(second))

    assert [(run.trigger, figures(run)["correct"]) for run in runs] == [("nightly", 1)] * 2
    assert [*evals.runs(first.id), *evals.runs(second.id)] == runs
    assert all(suite.next_run_at > datetime.now(UTC) for suite in evals.suites(handbook))


def test_a_nightly_run_rests_while_uploads_wait(llm, evals, handbook, sql):
    llm.play(honest)
    suite = evals.put_suite(handbook, "polite", "grounding", CASES, **NIGHTLY)
    sql("INSERT INTO jobs (kind, due_at) VALUES ('embed', 'infinity')")
    try:
        miss_three_nights(sql, suite)
        [run] = eventually(lambda: evals.runs(suite.id))
        eventually(
            lambda: sql(f"SELECT FROM jobs WHERE {ITS_JOB} AND lease IS NULL AND due_at > now()", run.id)
        )
        assert 0 < evals.run(run.id).done < len(CASES)
    finally:
        sql("DELETE FROM jobs WHERE due_at = 'infinity'")


def test_a_run_carries_on_where_its_killed_worker_left_off(llm_stack, llm, evals, handbook, sql):
    def kill_the_worker(request):
        llm_stack.child("worker").kill()
        return Reply(SENTENCES[topic_of(request)], finish="hang")

    llm.play(honest, honest, kill_the_worker, honest)
    suite = evals.put_suite(handbook, "interrupted", "grounding", CASES[:4], options=NIGHTLY["options"])
    run = evals.start(suite.id)
    eventually(llm.client_left.is_set)
    assert evals.run(run.id).done == 2
    assert sql(f"UPDATE jobs SET due_at = now() WHERE {ITS_JOB}", run.id)

    run = finished(evals, run)
    assert (run.done, run.verdict.passed, figures(run)["correct"]) == (4, True, 1)
    assert Counter(map(topic_of, llm.requests)) == {"boiler": 1, "leave": 1, "parking": 2, "lift": 1}
