"""Gates in Postgres stop each kind of work just short of its commit, so that a fault lands inside it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg

from evals.soak.papers import paper
from tests.local_stack import eventually


def papers(prefix, chance):
    return [paper(f"{prefix}.{suffix}", chance) for suffix in ("md", "pdf", "html")]


def assert_all_is_well(ledger):
    eventually(lambda: not ledger.unfinished())
    problems = ledger.problems()
    assert not problems, problems


def assert_answers(ledger, source):
    answer = ledger.patiently(lambda client: client.ask(ledger.collection, source.question))
    assert source.text.partition("\n")[0] in answer.text, answer


def install_gates(victim):
    with psycopg.connect(victim.database_url()) as connection:
        connection.execute(
            """CREATE FUNCTION pass_gate() RETURNS trigger LANGUAGE plpgsql
               AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(TG_RELID::bigint); RETURN NULL; END $$"""
        )
        for table in ("originals", "chunks", "vectors", "answers"):
            connection.execute(f"CREATE TRIGGER gate BEFORE INSERT ON {table} EXECUTE FUNCTION pass_gate()")


class Locks:
    def __init__(self, connection):
        self._connection = connection

    def hold(self, table, start):
        """Close the table's gate, call `start`, and wait until an insert is stuck at it."""
        self._connection.execute("SELECT pg_advisory_xact_lock(%s::regclass::bigint)", [table])
        started = start()
        eventually(lambda: table in self.awaited())
        return started

    def awaited(self):
        """For each stuck transaction, the table at whose gate it waits, or None if it waits for a row."""
        rows = self._connection.execute("SELECT objid::regclass::text FROM pg_locks WHERE NOT granted")
        return [table for (table,) in rows]


@contextmanager
def holding(victim):
    with closing(psycopg.connect(victim.database_url())) as connection:
        yield Locks(connection)


@contextmanager
def in_the_middle_of_everything(victim, ledger, chance):
    """A question, an embedding, a parse and an upload are each under way. Afterwards, all must be well."""
    served = paper("served.txt", chance)
    ledger.make([served, paper("damaged.pdf", chance, damaged=True)])
    assert_all_is_well(ledger)
    pool = ThreadPoolExecutor(2)
    with holding(victim) as locks:
        asking = locks.hold("answers", lambda: pool.submit(ledger.ask, served.question))
        locks.hold("vectors", lambda: ledger.make(papers("embedding", chance)))
        locks.hold("chunks", lambda: ledger.make(papers("parsing", chance)))
        uploading = locks.hold("originals", lambda: pool.submit(ledger.make, papers("uploading", chance)))
        yield lambda: (asking.result(), uploading.result())
