"""Search."""

import sys
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveInt

from citewell.settings.section import Section

# Chosen by `bench embedders`: see docs/results/tuning.md. `english` is another name for `quick`.
EMBEDDERS = {
    **dict.fromkeys(("quick", "english"), "sentence-transformers/all-MiniLM-L6-v2"),
    "best": "sentence-transformers/all-MiniLM-L12-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
RERANKERS = {
    **dict.fromkeys(("quick", "english", "best"), "cross-encoder/ms-marco-MiniLM-L6-v2"),
    "multilingual": "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
}


def embedder_named(name: str) -> str:
    """A preset's name stands for its embedder."""
    return EMBEDDERS.get(name, name)


class SearchSettings(Section):
    preset: Literal["quick", "best", "multilingual", "english"] = "quick"
    """Which embedder and reranker to use where none is named."""
    embedding_model: Annotated[str, AfterValidator(embedder_named)] = Field(
        default_factory=lambda given: EMBEDDERS[given["preset"]]
    )
    """The embedder of new collections, by name or folder; by default, the preset's."""
    embedding_int8: bool = True
    """Run embedders with 8-bit weights on a CPU. Turning this off is slower, and needs no reindex."""
    rerank_model: str = Field(default_factory=lambda given: RERANKERS[given["preset"]])
    """The cross-encoder that a search with `rerank` uses, by name or folder; by default, the preset's."""
    rerank: bool = False
    """Rerank when a request doesn't say."""
    max_searches: PositiveInt = 128
    """The most searches that one API process runs or queues. One user gets three quarters."""
    vector_backend: Literal["faiss", "pgvector"] = "pgvector" if sys.platform == "darwin" else "faiss"
    """Where vectors are searched. On macOS the default is `pgvector`, as FAISS can crash beside PyTorch."""
    faiss_gpu: bool = True
    """Search on a CUDA device, where there is one and `faiss-gpu` is installed."""
    index_memory_mb: PositiveInt = 1536
    """The memory for indexes. Idle collections leave it, and pgvector serves one that alone is too large."""
    beir_url: str = "https://public.ukp.informatik.tu-darmstadt.de/thakur/BEIR/datasets"
    """Where `bench retrieval` downloads a BEIR set from, as NAME.zip."""
