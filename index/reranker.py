"""How a cross-encoder, reading the query and a passage together, reorders the best hits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from tokenizers import Encoding

from citewell.passages import Passage
from citewell.settings import Settings
from index.inference import Model, load_model
from ingest.chunks import embedded_input

RERANK_DEPTH = 20
RERANK_SHARE = 0.4


def load_reranker(settings: Settings) -> Model:
    return load_model(settings.rerank_model, "classify", settings, int8=True)


def reranked(model: Model, query: str, passages: Sequence[Passage]) -> list[Passage]:
    """The first passages share out their range of scores anew, so they stay above the unread ones."""
    head = passages[:RERANK_DEPTH]
    if not head:
        return []
    logits = np.array(
        [output[-1] for output in model.run([_pair(model, query, p) for p in head])], np.float64
    )
    fused = np.array([passage.score for passage in head])
    share = (logits - logits.min()) / (np.ptp(logits) or 1)
    blended = (1 - RERANK_SHARE) * fused + RERANK_SHARE * (fused.min() + np.ptp(fused) * share)
    scored = [
        replace(passage, score=score, scores={**passage.scores, "rerank": logit})
        for passage, score, logit in zip(head, blended.tolist(), logits.tolist(), strict=True)
    ]
    return [*sorted(scored, key=lambda passage: -passage.score), *passages[RERANK_DEPTH:]]


def _pair(model: Model, query: str, passage: Passage) -> Encoding:
    tokenizer = model.tokenizer
    room = model.max_tokens - tokenizer.num_special_tokens_to_add(True)
    asked = tokenizer.encode(query, add_special_tokens=False)
    asked.truncate(room // 2)
    read = tokenizer.encode(embedded_input(passage.context, passage.text), add_special_tokens=False)
    read.truncate(room - len(asked))
    return tokenizer.post_process(asked, read)
