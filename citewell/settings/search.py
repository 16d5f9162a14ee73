"""The models and indexes behind search."""

import sys
from typing import Literal

from pydantic import PositiveInt

from citewell.settings.section import Section


class SearchSettings(Section):
    embedding_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The embedder of new collections, by name or folder."""
    embedding_int8: bool = True
    """Run embedders with 8-bit weights on a CPU. Turning this off is slower, and needs no reindex."""
    rerank_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    """The cross-encoder that a search with `rerank` uses, by name or folder."""
    rerank: bool = False
    """Rerank when a request doesn't say."""
    vector_backend: Literal["faiss", "pgvector"] = "pgvector" if sys.platform == "darwin" else "faiss"
    """Where vectors are searched. On macOS the default is `pgvector`, as FAISS can crash beside PyTorch."""
    faiss_gpu: bool = True
    """Search on a CUDA device, where there is one and `faiss-gpu` is installed."""
    index_memory_mb: PositiveInt = 1536
    """The memory for indexes. Idle collections leave it, and pgvector serves one that alone is too large."""
