"""What the retrieval benchmark measures of one query."""

from types import SimpleNamespace

from citewell.records.suites import Case, Gold
from evals.kind import Setting
from evals.retrieval.kind import Options, Retrieval


def test_index_recall_counts_the_chunks_that_a_plain_search_misses():
    def search(_collection, _text, *, k, exact=False, per_document=None, **_):
        first = 0 if exact or per_document or k > 10 else 3
        hits = [
            SimpleNamespace(document_id="id", document_name="manual", version=1, start=start)
            for start in range(first, first + (per_document or k))
        ]
        return SimpleNamespace(hits=hits, backend="faiss")

    setting = Setting(SimpleNamespace(collection="c"), None, None, SimpleNamespace(search=search), None, None)
    case = Case(id="q", question="valves", evidence=(Gold(document="manual"),))
    assert Retrieval(setting, Options()).measure(case, "vector").scores["index_recall"] == 0.7
