"""Search against a model that is two dictionaries, under random adds, replaces, deletes and grants."""

import uuid

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from citewell import Client, NotFound

WORDS = ("harbour", "violin", "glacier", "saffron")
NAMES = st.sampled_from(["a.txt", "b.txt", "c.txt"])
TEXTS = st.lists(st.sampled_from(WORDS), min_size=1, unique=True).map(" ".join)
PRINCIPALS = {"ada": {"user:ada", "group:legal"}, "bo": {"user:bo"}}
GRANTS = st.lists(st.sampled_from(["user:ada", "user:bo", "group:legal"]), unique=True, max_size=2)


class Library(RuleBasedStateMachine):
    def __init__(self, owner, users):
        super().__init__()
        self.owner, self.users = owner, users
        self.shared_with = ["user:ada", "user:bo"]
        self.name = owner.put_collection(f"model-{uuid.uuid4().hex[:12]}", readers=self.shared_with).name
        self.ids, self.texts, self.readers = {}, {}, {}
        self.word = WORDS[0]

    @rule(name=NAMES, text=TEXTS)
    def add_or_replace(self, name, text):
        document = self.owner.wait(self.owner.upload(self.name, text.encode(), name=name))
        assert document.status == "ready"
        self.ids[name], self.texts[name] = document.id, text

    @precondition(lambda self: self.ids)
    @rule(data=st.data())
    def replace_with_a_damaged_file(self, data):
        document = self.owner.upload(self.name, bytes(range(256)), name=self.some_name(data))
        assert self.owner.wait(document).status == "failed"

    @precondition(lambda self: self.ids)
    @rule(data=st.data())
    def delete(self, data):
        name = self.some_name(data)
        self.owner.delete(self.ids.pop(name))
        del self.texts[name]
        self.readers.pop(name, None)

    @precondition(lambda self: self.ids)
    @rule(data=st.data(), readers=st.none() | GRANTS)
    def grant_a_document(self, data, readers):
        name = self.some_name(data)
        self.owner.edit(self.ids[name], readers=readers)
        self.readers[name] = readers

    @rule(readers=GRANTS)
    def grant_the_collection(self, readers):
        self.owner.put_collection(self.name, readers=readers)
        self.shared_with = readers

    @invariant()
    def each_user_finds_what_the_model_says(self):
        self.word = word = WORDS[(WORDS.index(self.word) + 1) % len(WORDS)]
        for user, client in self.users.items():
            visible = self.visible_to(PRINCIPALS[user])
            matching = visible and [(name, text) for name, text in visible if word in text]
            assert self.found(client, word, "keyword") == matching
            assert self.found(client, word, "vector") == visible

    def some_name(self, data):
        return data.draw(st.sampled_from(sorted(self.ids)))

    def visible_to(self, principals):
        """None where even the collection is hidden."""
        if principals.isdisjoint(self.shared_with):
            return None
        return [
            (name, text)
            for name, text in sorted(self.texts.items())
            if self.readers.get(name) is None or principals.intersection(self.readers[name])
        ]

    def found(self, client, word, mode):
        try:
            hits = client.search(self.name, word, mode=mode).hits
        except NotFound:
            return None
        return sorted((hit.document_name, hit.quote) for hit in hits)

    def teardown(self):
        self.owner.delete_collection(self.name)


def test_search_agrees_with_a_simple_model(victim):
    owner = victim.client()
    keys = {"ada": owner.create_user("ada", groups=["legal"]).key, "bo": owner.create_user("bo").key}
    with Client(owner.url, keys["ada"]) as ada, Client(owner.url, keys["bo"]) as bo:
        run_state_machine_as_test(
            lambda: Library(owner, {"ada": ada, "bo": bo}),
            settings=settings(
                max_examples=8,
                stateful_step_count=20,
                derandomize=True,
                deadline=None,
                database=None,
                suppress_health_check=list(HealthCheck),
            ),
        )
