"""Two API processes and two workers that share Postgres and the broker, and no folder."""

import random
from contextlib import ExitStack
from functools import partial
from statistics import fmean

from citewell import Client
from cli.stack.environment import python
from cli.stack.home import Home
from cli.stack.supervisor import Service, Supervisor, free_port, responds
from tests.local_stack import temporary_home

WORDS = "rent notice tenant repair boiler deposit garden key month landlord insurance roof window pet".split()  # noqa: SIM905


def test_replicas_agree_and_a_write_through_one_is_seen_at_once_through_the_other(stack, admin):
    rng, port = random.Random(0), free_port()
    url = f"http://127.0.0.1:{port}"
    with ExitStack() as opened:
        home = Home(opened.enter_context(temporary_home()))
        home.create()
        env = stack.env | {
            "CITEWELL_HOME": str(home.path),
            "CITEWELL_DATABASE_URL": stack.database_url,
            "CITEWELL_BROKER_URL": stack.broker_url,
            "CITEWELL_URL": url,
        }
        opened.enter_context(Supervisor(home)).start(
            Service("api", python("api", "--port", str(port)), env, partial(responds, f"{url}/readyz")),
            Service("worker", python("workers", "worker", "--queues", "parse,embed"), env),
        )
        first, second = admin, opened.enter_context(Client(url, stack.key))
        first.put_collection("replicated")
        for client, numbers in ((first, range(100)), (second, range(100, 200))):
            records = ({"name": str(n), "text": " ".join(rng.choices(WORDS, k=12))} for n in numbers)
            client.upload_records("replicated", records)
        assert second.wait_for_collection("replicated").counts.ready == 200

        def top(client, query):
            return {hit.document_id for hit in client.search("replicated", query).hits}

        queries = [" ".join(rng.sample(WORDS, 3)) for _ in range(20)]
        assert fmean(len(top(first, query) & top(second, query)) / 10 for query in queries) >= 0.95

        for writer, reader in ((first, second), (second, first)):
            added = writer.wait(writer.upload("replicated", b"The zeppelin flies.", name="airship.txt"))
            assert reader.search("replicated", "zeppelin", k=1).hits[0].document_id == added.id
            writer.delete(added.id)
            assert added.id not in top(reader, "zeppelin")
        first.delete_collection("replicated")
