"""How a cross-encoder, reading the query and a passage together, reorders the best hits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from tokenizers import Encoding

from citewell.passages import Passage
from citewell.settings import Settings
from index.fusion import Scores
from index.inference import Model, load_model
from ingest.chunks import embedded_input

RERANK_DEPTH = 20
RERANK_SHARE = 0.4


def load_reranker(settings: Settings) -> Model:
    return load_model(settings.rerank_model, "classify", settings, int8=True)


def reranked(
    model: Model, query: str, passages: Sequence[Passage], exact: Mapping[int, int]
) -> list[Passage]:
    """Reorder the first passages, each among those with as many `exact` matches, which go by chunk id."""
    head = passages[:RERANK_DEPTH]
    if not head:
        return []
    logits = np.array(
        [output[-1] for output in model.run([_pair(model, query, p) for p in head])], np.float64
    )
    # A copy that has sunk belongs to the tier in which it landed.
    tiers = np.minimum.accumulate([exact[passage.chunk_id] for passage in head])
    ordered = []
    for tier in np.unique(tiers)[::-1]:
        rows = np.flatnonzero(tiers == tier)
        ordered += _blended([head[row] for row in rows.tolist()], logits[rows])
    return [*ordered, *passages[RERANK_DEPTH:]]


def _blended(passages: Sequence[Passage], logits: Scores) -> list[Passage]:
    """The passages share out their range of scores anew, so they stay above all that followed them."""
    fused = np.array([passage.score for passage in passages])
    share = (logits - logits.min()) / (np.ptp(logits) or 1)
    blended = (1 - RERANK_SHARE) * fused + RERANK_SHARE * (fused.min() + np.ptp(fused) * share)
    scored = [
        replace(passage, score=score, scores={**passage.scores, "rerank": logit})
        for passage, score, logit in zip(passages, blended.tolist(), logits.tolist(), strict=True)
    ]
    return sorted(scored, key=lambda passage: -passage.score)


def _pair(model: Model, query: str, passage: Passage) -> Encoding:
    tokenizer = model.tokenizer
    room = model.max_tokens - tokenizer.num_special_tokens_to_add(True)
    asked = tokenizer.encode(query, add_special_tokens=False)
    asked.truncate(room // 2)
    read = tokenizer.encode(embedded_input(passage.context, passage.text), add_special_tokens=False)
    read.truncate(room - len(asked))
    return tokenizer.post_process(asked, read)
