"""Changing a collection's embedder while it serves."""

import functools
from dataclasses import replace
from types import SimpleNamespace

import pytest

from api.routes.reindex import Reindex, start_reindexing
from citewell.errors import Conflict, Forbidden, NotFound, Unavailable
from citewell.store import documents, reindexing, trial_generations
from index.embedder import load_embedder
from index.inference import revision_on_disk
from workers.step import open_worker
from workers.steps import embed, parse, reindex

TEXTS = {
    "lease": "The tenant must give three months of notice.",
    "pets": "Dogs are welcome in the office.",
}
E5 = "intfloat/e5-small-v2"
E5_PROMPTS = {"query": "query: ", "document": "passage: "}


def start(library, model=E5, prompts=E5_PROMPTS, name="main"):
    recipe = load_embedder(model, library.settings, prompts).recipe
    reindexing.start(library.database, library.owner, name, lambda _: recipe)


def status(library):
    return reindexing.status(library.database, library.owner, "main")


def cosine(library, query, model, prompts=None):
    """The best hit's cosine as served, and as that model gives it."""
    best = library.search(query, mode="vector").passages[0]
    embedder = load_embedder(model, library.settings, prompts)
    return best.score, pytest.approx(
        embedder.embed_passages([best.text])[0] @ embedder.embed_query(query), abs=0.01
    )


def test_the_old_model_serves_until_the_new_has_caught_up_with_every_change(library):
    ids = library.add({**TEXTS, "gone": "This will be deleted."})
    start(library)
    assert (status(library).next_model, status(library).progress) == (E5, 0)
    library.turn(reindex)
    library.add({"travel": "Train tickets are refunded.", "pets": "Cats are welcome in the office."})
    documents.delete(library.database, library.owner, ids["gone"])
    served, expected = cosine(library, "railway", library.settings.embedding_model)
    assert served == expected

    library.work(reindex)
    assert (status(library).model, status(library).next_model) == (E5, None)
    served, expected = cosine(library, "railway", E5, E5_PROMPTS)
    assert served == expected
    texts = {passage.text for passage in library.search("anything", mode="vector").passages}
    assert texts == {TEXTS["lease"], "Train tickets are refunded.", "Cats are welcome in the office."}


def test_an_upload_that_is_halfway_at_the_switch_ends_under_the_new_model(library):
    library.add(TEXTS)
    library.add({"pets": "Parrots are welcome.", "travel": "Train tickets are refunded."}, steps=[parse])
    start(library)
    library.work(reindex, embed)
    assert library.search("birds", mode="vector").passages[0].text == "Parrots are welcome."
    assert len(library.names("birds", mode="vector")) == 3


def test_a_backfill_goes_on_from_where_another_worker_left_it(library, monkeypatch):
    library.add({f"note {n}": f"This is note {n}." for n in range(6)})
    monkeypatch.setattr(reindex, "SLICE_CHUNKS", 2)
    start(library)
    library.turn(reindex)
    assert 0 < status(library).progress < 1
    assert library.sql("SELECT count(*) FROM vectors") == [(6 + 2,)]
    with open_worker(library.settings) as library.worker:
        library.turn(reindex)
        assert library.sql("SELECT count(*) FROM vectors") == [(6 + 4,)]
        library.work(reindex)
    assert (status(library).model, len(library.names("note", mode="vector"))) == (E5, 6)


def test_a_rollback_keeps_what_was_uploaded_since(library):
    library.add(TEXTS)
    start(library)
    library.work(reindex)
    library.add({"travel": "Train tickets are refunded."})
    reindexing.roll_back(library.database, library.owner, "main")
    library.work(reindex)
    assert (status(library).model, status(library).previous_model) == (library.settings.embedding_model, E5)
    assert library.names("railway", mode="vector")[0] == "travel"
    served, expected = cosine(library, "railway", library.settings.embedding_model)
    assert served == expected


def test_only_one_earlier_generation_is_kept(library):
    library.add(TEXTS)
    for prompt in ("first: ", "second: "):
        start(library, library.settings.embedding_model, {"query": prompt})
        library.work(reindex)
    assert library.sql("SELECT count(*) FROM generations") == [(2,)]
    assert library.sql("SELECT count(*) FROM vectors") == [(4,)]


def test_cancelling_leaves_nothing_behind(library):
    library.add(TEXTS)
    start(library)
    library.turn(reindex)
    with pytest.raises(Conflict, match="already moving"):
        start(library, prompts={"query": "another: "})
    reindexing.cancel(library.database, library.owner, "main")
    library.work(reindex)
    assert (status(library).model, status(library).next_model) == (library.settings.embedding_model, None)
    assert library.sql("SELECT (SELECT count(*) FROM vectors) AS kept, (SELECT count(*) FROM jobs)") == [
        (2, 0)
    ]
    with pytest.raises(Conflict, match="no earlier model"):
        reindexing.roll_back(library.database, library.owner, "main")


def test_a_backfill_that_keeps_failing_says_why_and_harms_nothing(library):
    library.add(TEXTS)
    reindexing.start(
        library.database, library.owner, "main", lambda recipe: replace(recipe, revision="other")
    )
    while library.turn(reindex):
        library.sql("UPDATE jobs SET due_at = now()")
    assert "revision other" in status(library).error.message
    assert library.names("puppy")[0] == "pets"


def test_vectors_of_another_revision_are_never_compared(library):
    library.add(TEXTS)
    library.sql("UPDATE generations SET revision = 'older'")
    with pytest.raises(Unavailable, match="citewell reindex"):
        library.search("dogs")
    assert library.names("dogs", mode="keyword") == ["pets"]


def test_a_folder_that_changed_since_it_was_loaded_asks_for_a_restart(library, tmp_path, monkeypatch):
    @functools.cache
    def load(name):
        return SimpleNamespace(revision=revision_on_disk(name, library.settings), dimensions=8, prompts={})

    monkeypatch.setattr("index.embedder.load_model", lambda name, *_, **__: load(name))
    (folder := tmp_path / "model").mkdir()
    (folder / "config.json").write_text("{}")
    library.collection("tuned", model=str(folder))
    nudger = SimpleNamespace(nudge=lambda _: None)
    app = SimpleNamespace(database=library.database, settings=library.settings, nudger=nudger)
    ask = functools.partial(start_reindexing, app, library.owner, "tuned", Reindex(model=str(folder)))
    assert ask().next_model is None

    (folder / "model.safetensors").write_text("retrained")
    with pytest.raises(Conflict, match="Restart Citewell"):
        ask()
    load.cache_clear()
    assert ask().next_model == str(folder)


def test_collections_with_different_models_are_searched_together(library):
    library.add(TEXTS)
    library.collection("other", model=E5)
    library.add({"vet": "The vet sees puppies on Mondays.", "tax": "Returns are due in April."}, "other")
    for mode in ("vector", "hybrid"):
        assert set(library.names("my dog", among=["main", "other"], mode=mode)[:2]) == {"pets", "vet"}


def test_only_the_owner_may_reindex(library):
    writer = library.user("writer")
    library.collection("main", writers=["user:writer"])
    with pytest.raises(Forbidden):
        reindexing.start(library.database, writer, "main", lambda recipe: recipe)


def test_a_trial_is_searched_by_id_follows_uploads_and_serves_only_once_adopted(library):
    library.add(TEXTS)
    main = (library.database, library.owner, "main")
    recipe = load_embedder(E5, library.settings, E5_PROMPTS).recipe
    trial = trial_generations.start(*main, lambda _: recipe)
    other = trial_generations.start(*main, lambda current: replace(current, chunker="another"))
    assert trial_generations.start(*main, lambda _: recipe) == trial
    assert not trial_generations.status(*main, trial).ready
    library.work(reindex)
    assert trial_generations.status(*main, trial).ready
    assert (status(library).model, status(library).next_model) == (library.settings.embedding_model, None)

    library.add({"travel": "Train tickets are refunded."})
    reindex.plan(library.worker)
    library.work(reindex)
    tried = library.search("railway", mode="vector", generation=trial).passages[0]
    assert tried.document_name == "travel"
    assert tried.score != library.search("railway", mode="vector").passages[0].score

    trial_generations.drop(*main, other)
    with pytest.raises(NotFound, match="generation"):
        library.search("railway", generation=other)
    trial_generations.adopt(*main, trial)
    library.work(reindex)
    assert library.search("railway", mode="vector").passages[0].score == tried.score
    assert trial_generations.list_all(*main) == []
