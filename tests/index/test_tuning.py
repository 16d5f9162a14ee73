"""Tuning a collection, on the real steps. One test trains, and the rest are given its results."""

import random

import numpy as np
import pytest

from citewell.errors import Conflict, Forbidden, Invalid
from citewell.store import documents, lexicons, reindexing, trial_generations, tunings
from citewell.store.documents import Edit
from evals.tuning import child
from evals.tuning.dataset import Dataset, packed
from evals.tuning.scoring import CHOICES, PRIOR, fitted
from evals.tuning.study import DATASET, FOLDS, Study
from index.embedder import Embedder
from index.lexicon import Lexicon
from workers.steps import reindex, tune

# What the team calls each subject. No document has these words.
NICKNAMES = {
    "zorp": "parking permits",
    "blick": "dental insurance",
    "quam": "laptop repairs",
    "frell": "train tickets",
    "wub": "office plants",
    "snib": "fire drills",
}
OTHERS = [
    f"{what} {how}"
    for what in ("coffee", "badge", "desk", "mail")
    for how in ("orders", "faults", "fees", "hours")
]
TEXTS = {
    subject: f"All {subject} are handled by the front office. Ask there about {subject} before Friday noon."
    for subject in (*NICKNAMES.values(), *OTHERS)
}
WORDINGS = ("who handles {}", "{} deadline", "where to ask about {}", "{} rules")
QUERIES = [(wording.format(word), [subject]) for word, subject in NICKNAMES.items() for wording in WORDINGS]


@pytest.fixture
def main(library):
    library.ids = library.add(TEXTS)
    return library.database, library.owner, "main"


def settle(library):
    """Work until nothing is left, without the pauses."""
    for _ in range(40):
        tune.plan(library.worker)
        if not library.sql("UPDATE jobs SET due_at = now() WHERE due_at < now() + '1 min' RETURNING id"):
            return
        library.turn(tune)
        library.work(reindex)
        assert library.sql("SELECT last_error FROM jobs WHERE last_error IS NOT NULL") == []
    raise AssertionError("The jobs never ended.")


def pretend(monkeypatch, gain):
    """Training that gains so much on each query, and learns that `zorp` means `parking`."""

    def advance(checkpoints):
        study, table = Study(checkpoints), np.eye(4, dtype=np.float32)[[0, 0]]
        step, tests = study.remaining[0], study.dataset.tests
        if step == "final":
            return {step: Lexicon(None, ["zorp", "park"], table).to_bytes()}
        tests = tests[int(step[-1]) :: FOLDS] if step.startswith("fold") else []
        before, after = np.full(len(tests), 0.5), np.full((len(tests), len(CHOICES)), 0.5 + gain)
        return {step: packed(tests=tests, untuned=before, serving=before, tuned=after)}

    monkeypatch.setattr(child, "advance", advance)


def ranking(library, **options):
    return [(p.document_name, round(p.score, 2)) for p in library.search("zorp", k=3, **options).passages]


def gathered(library):
    [(lexicon_id,)] = library.sql("SELECT lexicon_id::text FROM tunings")
    with library.database.system() as connection:
        return Dataset.from_bytes(lexicons.checkpoints(connection, lexicon_id)[DATASET])


def test_tuning_learns_the_teams_words_embeds_no_passage_again_and_is_rolled_back(library, main, monkeypatch):
    def found():
        return sum(library.names(f"help with {word}")[0] == subject for word, subject in NICKNAMES.items())

    def cosines():
        return {p.document_name: p.scores["vector"] for p in library.search("zorp", k=30).passages}

    untuned, before = ranking(library), cosines()
    assert found() < 3
    tunings.start(*main, QUERIES)
    with monkeypatch.context() as patched:
        patched.setattr(child, "NICENESS", 0)
        patched.setattr(Embedder, "embed_passages", None)
        settle(library)
    state = tunings.status(*main)
    assert (state.status, state.serving, state.score.labels, state.score.queries) == (
        "applied",
        True,
        "judged",
        24,
    )
    assert state.score.after > state.score.before + 0.3
    assert found() == len(NICKNAMES)
    assert cosines() == pytest.approx(before, abs=0.002)
    assert library.sql("SELECT count(*) FROM checkpoints") == [(0,)]

    library.add({"garage": "Parking permits for the garage are handled online."})
    assert "garage" in library.names("zorp")[:2]
    documents.delete(library.database, library.owner, library.add({"garage": "Gone."})["garage"])
    assert tunings.status(*main).serving

    tunings.start(*main, None)
    library.turn(tune)
    assert all(example.earlier_gain is not None for example in gathered(library).corpus.examples)
    tunings.cancel(*main)
    reindexing.roll_back(*main)
    settle(library)
    assert (tunings.status(*main).serving, ranking(library)) == (False, untuned)


def test_a_tuned_model_goes_with_what_it_learned_from_and_is_trained_again(library, main, monkeypatch):
    pretend(monkeypatch, 0.1)
    library.collection("other")
    library.collection("main", readers=["group:staff"])
    ids = library.ids
    documents.edit(*main[:2], ids["mail fees"], Edit(readers=["group:staff", "user:owner"]))
    losses = (
        lambda: library.collection("main", readers=["group:staff", "group:guests"]),
        lambda: documents.edit(*main[:2], ids["desk fees"], Edit(readers=[])),
        lambda: documents.delete(*main[:2], ids["badge fees"]),
    )
    library.add({"spare": "Spare keys are kept in the safe."}, readers=["everyone"])
    for lose in losses:
        untuned, together = ranking(library, mode="vector"), ranking(library, among=["main", "other"])
        tunings.start(*main, QUERIES)
        settle(library)
        assert ranking(library, mode="vector")[0][0] == "parking permits" != untuned[0][0]
        assert ranking(library, among=["main", "other"])[0] == together[0]
        lose()
        assert library.sql("SELECT count(*) FROM lexicons") == [(0,)]
        assert not tunings.status(*main).serving
        at_once = ranking(library, mode="vector")
        settle(library)
        assert at_once == ranking(library, mode="vector")
        assert library.sql("SELECT DISTINCT vector_dims(embedding) FROM vectors") == [(384,)]
        assert (tunings.status(*main).status, tunings.status(*main).reason) == ("running", tunings.WITHDRAWN)
    library.sql("UPDATE jobs SET due_at = now()")
    settle(library)
    assert tunings.status(*main).serving


def test_it_learns_only_from_open_documents_and_changes_nothing_without_a_gain(library, main, monkeypatch):
    pretend(monkeypatch, 0)
    library.add({"payroll": "Salaries are secret. Nobody may ask about the salaries of others."}, readers=[])
    library.collection("main", writers=["user:writer"])
    with pytest.raises(Forbidden):
        tunings.start(library.database, library.user("writer"), "main", None)
    with pytest.raises(Invalid, match="nowhere"):
        tunings.start(*main, [("zorp", ["nowhere"])])
    tunings.start(*main, [("salaries", ["payroll"]), ("zorp", ["parking permits"]), (" ZORP", ["mail fees"])])
    tunings.start(*main, None)
    with pytest.raises(Conflict, match="being tuned"):
        tunings.start(*main, [])
    library.turn(tune)
    dataset = gathered(library)
    corpus = dataset.corpus
    assert "alaries" not in repr(corpus)
    assert [len(corpus.examples[at].documents) for at in dataset.judged] == [2]
    assert all(
        corpus.examples[at].query not in corpus.texts[corpus.examples[at].source] for at in dataset.tests
    )

    library.turn(tune)
    documents.delete(*main[:2], library.ids["desk fees"])
    assert library.sql("SELECT count(*) FROM checkpoints") == [(0,)]
    settle(library)
    state = tunings.status(*main)
    assert (state.status, state.serving, state.score.labels) == ("no_gain", False, "model-labelled")
    assert (state.learned_from.passages, state.learned_from.left_out) == (len(TEXTS) - 1, 1)
    assert library.sql("SELECT (SELECT count(*) FROM lexicons) AS kept, count(*) FROM generations") == [
        (0, 1)
    ]

    tunings.start(*main, QUERIES, trial=True)
    settle(library)
    state = tunings.status(*main)
    assert (state.status, state.serving) == ("on_trial", False)
    assert ranking(library, mode="vector", generation=state.generation)[0][0] == "parking permits"

    trial_generations.drop(*main, state.generation)
    assert (tunings.status(*main).status, tunings.status(*main).generation) == ("failed", None)
    tunings.start(*main, QUERIES, trial=True)
    settle(library)
    trial_generations.adopt(*main, tunings.status(*main).generation)
    assert tunings.status(*main).status == "applied"


def test_the_weights_leave_the_prior_only_for_more_than_luck():
    chance, prior = random.Random(0), CHOICES.index(PRIOR)
    scores = np.repeat([[chance.random()] for _ in range(40)], len(CHOICES), axis=1)
    scores[0, 1] += 0.5
    scores[1, 1] -= 0.2
    assert fitted(scores) == prior
    scores[:, 2] += 0.005
    assert fitted(scores) == 2
