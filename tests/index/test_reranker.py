"""How a cross-encoder's scores change the order."""

from dataclasses import dataclass, field
from types import SimpleNamespace

from index import reranker


@dataclass
class Scored:
    chunk_id: int
    score: float
    scores: dict = field(default_factory=dict)


def order(monkeypatch, scores, logits, exact):
    monkeypatch.setattr(reranker, "_pair", lambda *_: None)
    model = SimpleNamespace(run=lambda _: [[logit] for logit in logits])
    passages = [Scored(*each) for each in enumerate(scores)]
    return [passage.chunk_id for passage in reranker.reranked(model, "q", passages, dict(enumerate(exact)))]


def test_an_exact_match_stays_above_a_lookalike_that_the_model_prefers(monkeypatch):
    scores, logits = [0.7, 0.48, 0.47, 0.2], [-8, -2, 5, -3]
    assert order(monkeypatch, scores, logits, [1, 0, 0, 0]) == [0, 2, 1, 3]
    assert order(monkeypatch, scores, logits, [0, 0, 0, 0])[0] == 2


def test_a_copy_that_sank_is_not_lifted_again_by_its_exact_match(monkeypatch):
    assert order(monkeypatch, [0.9, 0.45, 0.3], [0, 0, 0], [1, 0, 1]) == [0, 1, 2]
