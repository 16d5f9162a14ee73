"""A real database with the real ingest steps, turned by hand so that a test decides when each one runs."""

import io
import json
import threading
import time
from contextlib import ExitStack, closing

import pytest

from citewell.records.search import Query
from citewell.settings import Settings
from citewell.store import collections, uploads, users
from citewell.store.access import Caller
from citewell.store.documents import Edit
from index.embedder import load_embedder
from index.search import Searcher
from workers.runner import Runner
from workers.step import open_worker
from workers.steps import embed, parse


class Library:
    def __init__(self, worker, stack):
        self.worker, self.database, self.settings = worker, worker.database, worker.settings
        self._stack = stack
        self.owner = self.user("owner")
        self.collection("main")
        self.searcher = self.open_searcher()

    def user(self, name, groups=(), admin=False):
        users.create(self.database, name, groups=groups, admin=admin)
        [(user_id,)] = self.sql("SELECT id FROM users WHERE name = %s", name)
        return Caller(user_id, name, tuple(groups), admin)

    def collection(self, name, model=None, **fields):
        embedder = load_embedder(model or self.settings.embedding_model, self.settings)
        collections.put(self.database, self.owner, name, recipe=lambda: embedder.recipe, **fields)

    def open_searcher(self, **settings):
        searcher = Searcher(self.settings.model_copy(update=settings), self.database)
        return self._stack.enter_context(closing(searcher))

    def add(self, texts, collection="main", steps=(parse, embed), **edit):
        """Upload a dictionary from names to texts, and return the documents' ids by name."""
        batch = [
            uploads.Upload(
                name=name,
                content=io.BytesIO(json.dumps({"title": "", "text": text}).encode()),
                source="record",
                edit=Edit(**edit),
            )
            for name, text in texts.items()
        ]
        accepted = uploads.accept(self.database, self.owner, collection, batch)
        self.work(*steps)
        return {document.name: document.id for document in accepted}

    def work(self, *steps):
        for step in steps:
            while self.turn(step):
                pass

    def turn(self, step):
        return Runner(self.worker, step.STEP, threading.Event()).take_turn()

    def search(self, text, *, caller=None, among=("main",), searcher=None, **fields):
        return (searcher or self.searcher).search(caller or self.owner, among, Query(text=text, **fields))

    def names(self, text, **options):
        return [passage.document_name for passage in self.search(text, **options).passages]

    def sql(self, statement, *parameters):
        with self.database.system() as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    @staticmethod
    def eventually(test):
        deadline = time.monotonic() + 120
        while not test():
            assert time.monotonic() < deadline
            time.sleep(0.05)


@pytest.fixture
def library(database_url, broker_url, tmp_path):
    settings = Settings(database_url=database_url, broker_url=broker_url, home=tmp_path)
    with open_worker(settings) as worker, ExitStack() as stack:
        yield Library(worker, stack)
