"""A ranking's figures from trec_eval's own code, and the run file from which anyone can get the same."""

from collections.abc import Mapping, Sequence
from urllib.parse import quote

import pytrec_eval

from citewell.records.suites import Case

DEPTH = 100
MEASURES = {
    "ndcg@10": "ndcg_cut_10",
    "recall@10": "recall_10",
    "recall@100": "recall_100",
    "mrr": "recip_rank",
    "map": "map",
}


def score(case: Case, ranking: Sequence[str]) -> dict[str, float]:
    """`ranking` holds documents' names, best first. A query that finds nothing scores 0."""
    grades = {gold.document: gold.grade for gold in case.evidence}
    if not grades or not ranking:
        return dict.fromkeys(MEASURES, 0.0)
    evaluator = pytrec_eval.RelevanceEvaluator({"query": grades}, set(MEASURES.values()))
    figures = evaluator.evaluate({"query": _by_rank(ranking)})["query"]
    return {name: float(figures[measure]) for name, measure in MEASURES.items()}


def run_file(rankings: Mapping[str, Sequence[str]], tag: str) -> str:
    return "".join(
        f"{_field(query)} Q0 {_field(name)} {rank} {points:.0f} {tag}\n"
        for query, ranking in rankings.items()
        for rank, (name, points) in enumerate(_by_rank(ranking).items(), 1)
    )


def _by_rank(ranking: Sequence[str]) -> dict[str, float]:
    """trec_eval orders by score alone and breaks ties by name, so scores that never tie keep our order."""
    return {name: float(DEPTH - place) for place, name in enumerate(ranking)}


def _field(text: str) -> str:
    return "".join(quote(character) if character.isspace() else character for character in text)
