from contextlib import closing

import redis

from citewell.nudges import Nudger
from cli.stack.supervisor import children
from tests.faults.holding import (
    assert_all_is_well,
    assert_answers,
    holding,
    in_the_middle_of_everything,
    papers,
)


def test_a_stopped_broker_holds_up_neither_uploads_nor_questions(victim, ledger, chance):
    broker = children(victim.home)["valkey"]
    try:
        with in_the_middle_of_everything(victim, ledger, chance) as finish:
            broker.suspend()
        finish()
    finally:
        broker.resume()
    assert ledger.questions == {"answered": 1}
    assert {promise.sends for promise in ledger.promises.values()} == {1}
    assert_all_is_well(ledger)


def test_jobs_outlive_the_messages_of_a_flushed_or_killed_broker(victim, ledger, chance):
    worker = children(victim.home)["worker"]
    with redis.Redis.from_url(victim.running.broker_url) as broker:
        for lose in (broker.flushall, lambda: victim.kill("valkey")):
            worker.suspend()
            try:
                ledger.make(papers(f"lost-{ledger.uploads}", chance))
                assert broker.llen("parse") > 0
                lose()
            finally:
                worker.resume()
            assert_all_is_well(ledger)
    assert_answers(ledger, ledger.promises["lost-3.md"].paper)


def test_a_task_that_is_delivered_many_times_is_done_once(victim, ledger, chance):
    with closing(Nudger(victim.running.broker_url)) as nudger:
        for table, kind in (("chunks", "parse"), ("vectors", "embed")):
            with holding(victim) as locks:
                locks.hold(table, lambda kind=kind: ledger.make(papers(kind, chance)))
                for _ in range(10):
                    nudger.nudge(kind)
            assert_all_is_well(ledger)
