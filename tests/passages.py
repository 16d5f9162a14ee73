"""Passages for tests of what comes after search."""

from itertools import count

from citewell.layout import Layout
from citewell.passages import Passage

_ids = count(1)


def passage(text, *, name="notes.md", title="", start=0):
    return Passage(
        chunk_id=next(_ids),
        collection="default",
        document_id=name,
        document_name=name,
        version=1,
        version_id=1,
        start=start,
        end=start + len(text),
        text=text,
        title=title,
        context=title,
        layout=Layout.of(),
        metadata={},
    )
