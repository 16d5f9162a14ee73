"""How a benchmark's own corpus gets into a collection, once."""

import hashlib
import re
from collections.abc import Iterable, Mapping

from citewell import Client
from cli.ingesting import report, wait_for


def load_corpus(client: Client, label: str, identity: object, records: Iterable[Mapping[str, str]]) -> str:
    """The name of an unlisted collection that holds just these records, once they are ready.

    There is one for each user and `identity`, so that a run can be compared with those before it, and a
    record that is there already is not read again.
    """
    digest = hashlib.sha256(repr((client.me().name, identity)).encode()).hexdigest()[:10]
    name = client.put_collection(f"eval-{as_name(label)}-{digest}", unlisted=True).name
    documents = client.upload_records(name, records)
    kept = {document.id for document in documents}
    for stale in [document for document in client.documents(name) if document.id not in kept]:
        client.delete(stale.id)
    report([document for document in wait_for(client, name, documents) if document.error])
    return name


def as_name(label: str) -> str:
    """A file's name as part of a collection's or a suite's."""
    return re.sub(r"\W+", "-", label)[:60].strip("-") or "set"
