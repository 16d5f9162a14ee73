"""Source code, settings files and logs: stored as they are, and cut between lines."""

from ingest.decoding import decode
from ingest.draft import Draft
from ingest.readers import Source


def read(source: Source, draft: Draft) -> None:
    draft.write(decode(source.content), "code")
