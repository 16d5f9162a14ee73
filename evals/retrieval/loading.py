"""How a set's corpus gets into Citewell: in bulk, into an unlisted collection that later runs reuse."""

import hashlib
import re
from collections.abc import Set
from pathlib import Path

from citewell import Client
from citewell.records.documents import Document
from evals.retrieval.judged import read_corpus


def collection_for(client: Client, folder: Path, without: Set[str] = frozenset()) -> str:
    """One for each user, folder and choice of documents, so that a run can be compared with earlier ones."""
    place = folder.resolve()
    identity = client.me().name, place.as_uri(), *sorted(without)
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:10]
    return f"bench-{re.sub(r'[^A-Za-z0-9.-]+', '-', place.name)[:60]}-{digest}"


def mirror_corpus(client: Client, collection: str, folder: Path, without: Set[str]) -> list[Document]:
    """Make the collection hold just this corpus. A document that is there already is not read again."""
    entries = (entry for entry in read_corpus(folder) if entry.id not in without)
    records = ({"name": entry.id, "title": entry.title, "text": entry.text} for entry in entries)
    documents = client.upload_records(collection, records)
    kept = {document.id for document in documents}
    for stale in [document for document in client.documents(collection) if document.id not in kept]:
        client.delete(stale.id)
    return documents
