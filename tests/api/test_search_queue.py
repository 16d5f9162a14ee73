"""The queue of searches is bounded."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from fastapi import FastAPI
from fastapi.testclient import TestClient

from api import dependencies, errors
from api.routes import search
from index.search import Found


def test_a_search_past_the_bound_is_told_to_retry_and_a_slot_comes_back(monkeypatch):
    monkeypatch.setattr(errors, "note", lambda *_, **__: None)
    entered, finish = threading.Event(), threading.Event()

    def slow_search(*_):
        entered.set()
        finish.wait(60)
        return Found((), "faiss", (), {})

    app = FastAPI()
    app.include_router(search.router)
    errors.install(app)
    app.dependency_overrides[dependencies._reader] = lambda: None
    searcher = SimpleNamespace(slots=threading.Semaphore(1), search=slow_search)
    app.state.services = SimpleNamespace(searcher=searcher)

    with TestClient(app) as client, ThreadPoolExecutor() as pool:

        def post(**fields):
            return client.post("/api/collections/main/search", json={"query": "dogs", **fields})

        first = pool.submit(post)
        assert entered.wait(60), first.result().text
        refused = post()
        finish.set()
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert [first.result().status_code, post(k=0).status_code, post().status_code] == [200, 422, 200]
