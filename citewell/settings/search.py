"""The models and indexes behind search."""

from citewell.settings.section import Section


class SearchSettings(Section):
    embedding_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The embedder of new collections, by name or folder."""
    embedding_int8: bool = True
    """Run embedders with 8-bit weights on a CPU. Turning this off is slower, and needs no reindex."""
