"""Citewell's search as a LangChain retriever. It needs the `langchain` extra."""

import asyncio
import logging
from dataclasses import asdict
from typing import Any

from pydantic import ConfigDict

from citewell.client import DEFAULT_COLLECTION, Client
from citewell.records.search import Hit, Mode

try:
    from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "citewell.langchain needs LangChain: run `pip install langchain-core`, or install Citewell "
        "with its `langchain` extra.",
        name=error.name,
    ) from error

_log = logging.getLogger(__name__)


class CitewellRetriever(BaseRetriever):
    """Finds what the client's user may read. `invoke` takes any option of search, for that call alone.

    >>> retriever = CitewellRetriever(client=Client(url, key), collection="contracts")
    >>> retriever.invoke("notice period", k=2)
    """

    model_config = ConfigDict(extra="forbid")  # A misspelt `filter` would widen the search unnoticed.

    client: Client
    collection: str = DEFAULT_COLLECTION
    k: int = 4
    mode: Mode = "hybrid"
    filter: dict[str, Any] | None = None
    rerank: bool | None = None

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return self._search(query, options)

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return await asyncio.to_thread(self._search, query, options)

    def _search(self, query: str, options: dict[str, Any]) -> list[Document]:
        options.pop("verbose", None)  # LangChain's own, which it passes on.
        usual = self.model_dump(include={"k", "mode", "filter", "rerank"})
        results = self.client.search(self.collection, query, **(usual | options))
        for notice in results.notices:
            _log.warning("%s", notice)
        return [_document(hit) for hit in results.hits]


def _document(hit: Hit) -> Document:
    """`source` is where LangChain's loaders and prompts expect a document's name."""
    fields = {name: value for name, value in asdict(hit).items() if name not in ("kind", "quote")}
    return Document(
        id=f"{hit.document_id}:{hit.version}:{hit.start}-{hit.end}",
        page_content=hit.quote,
        metadata={"source": hit.document_name, **fields},
    )
