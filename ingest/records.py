"""How does a record that is already text, such as a line of a bulk upload, become a document?"""

from citewell.layout import Layout, Section
from ingest import failures
from ingest.decoding import clean
from ingest.parsed import Parsed
from ingest.titles import one_line

RECORD_PARSER = "record/1"


def parse_record(title: str, text: str) -> Parsed:
    """Keep the text as it is. A record with a title alone has that as its text."""
    title, text = one_line(title), clean(text)
    if not text.strip():
        text = title
    if not text:
        raise failures.empty()
    return Parsed(text, title, Layout.of([Section(0, len(text))]), RECORD_PARSER)
