"""The real routes on a real server, with stand-ins for the slow work that a test must hold still."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from types import SimpleNamespace

import httpx2
import pytest
import uvicorn

from api.app import create_app
from api.rates import RateLimit
from citewell.records.checks import Verification
from citewell.settings import Settings
from citewell.store import users
from citewell.store.database import Database
from citewell.turns import Slots, Turns, stop_if_cancelled
from index.search import Found
from tests.local_stack import eventually

ROUTES = {
    "search": ("/api/collections/main/search", lambda text: {"query": text}),
    "verify": ("/api/verify", lambda text: {"text": text, "evidence": []}),
    "ask": ("/api/collections/main/ask", lambda text: {"question": text}),
}


class Held:
    """Work on the text "slow" goes on until it is cancelled, as a model's would, or until `finish` is set."""

    def __init__(self):
        self.running, self.finish = [], threading.Event()

    def work(self, text):
        self.running.append(text)
        try:
            while text == "slow" and not self.finish.wait(0.01):
                stop_if_cancelled()
        finally:
            self.running.remove(text)

    def search(self, caller, collections, query):
        self.work(query.text)
        return Found((), "faiss", (), {})

    def glossaries(self, caller, collections):
        return {}

    def verify(self, text, evidence, **_):
        self.work(text)
        return Verification(supported=False, score=0, sentences=())

    def answer(self, caller, collections, question, cancelled, **_):
        yield self.work(question.text)


@pytest.fixture(scope="module")
def server(new_database):
    with closing(Database(new_database())) as database, socket.create_server(("127.0.0.1", 0)) as listener:
        held = Held()
        app = SimpleNamespace(
            settings=Settings(),
            database=database,
            provider=None,
            metering=nullcontext,
            rate_limit=RateLimit(10_000),
            request_slots=Slots(100, "Too many requests."),
            search_slots=Slots(4, "Too many searches."),
            question_slots=Slots(4, "Too many questions."),
            verifying=Turns(2, share=1),
            searcher=held,
            checker=held,
            answerer=held,
        )
        serving = uvicorn.Server(uvicorn.Config(create_app(app), lifespan="off", log_config=None))
        thread = threading.Thread(target=serving.run, args=([listener],))
        thread.start()
        keys = {name: users.create(database, name).key for name in ("ann", "bob")}
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx2.Client(base_url=url, trust_env=False) as http:

            def post(user, route, text, timeout=60):
                path, body = ROUTES[route]
                headers = {"Authorization": f"Bearer {keys[user]}"}
                return http.post(path, json=body(text), headers=headers, timeout=timeout)

            yield SimpleNamespace(post=post, held=held, app=app)
        serving.should_exit = True
        thread.join()


@pytest.mark.parametrize(("route", "slots"), [("search", "search_slots"), ("verify", "question_slots")])
def test_a_user_past_their_slots_is_told_to_retry_while_another_is_served(server, route, slots):
    server.held.finish.clear()
    with ThreadPoolExecutor() as pool:
        slow = [pool.submit(server.post, "ann", route, "slow") for _ in range(3)]
        eventually(lambda: getattr(server.app, slots)._held.total() == 3)
        refused, served = server.post("ann", route, "quick"), server.post("bob", route, "quick")
        server.held.finish.set()
    assert (refused.status_code, refused.headers["Retry-After"], served.status_code) == (429, "1", 200)
    assert [each.result().status_code for each in slow] == [200] * 3
    assert server.post("ann", route, "quick").status_code == 200


@pytest.mark.parametrize("route", ROUTES)
def test_work_stops_when_its_caller_leaves(server, route):
    server.held.finish.clear()
    with ThreadPoolExecutor() as pool:
        left = [pool.submit(server.post, "ann", route, "slow", timeout=1) for _ in range(3)]
        eventually(lambda: server.held.running, seconds=30)
    assert all(isinstance(each.exception(), httpx2.TimeoutException) for each in left)
    eventually(lambda: not (server.held.running or server.app.request_slots._held), seconds=30)


def test_a_question_ends_at_its_deadline(server, monkeypatch):
    server.held.finish.clear()
    monkeypatch.setattr(server.app, "settings", Settings(question_seconds=0.2))
    response = server.post("ann", "ask", "slow")
    assert (response.status_code, response.json()["error"]["code"]) == (503, "deadline_exceeded")
    eventually(lambda: not server.app.question_slots._held, seconds=30)
