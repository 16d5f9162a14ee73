"""The process in which files are opened: `python -m ingest.child DESCRIPTOR`."""

import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from citewell.errors import CitewellError
from citewell.settings.parsing import ParsingSettings
from ingest import failures, wire
from ingest.pages import page_image
from ingest.readers import Source
from ingest.reading import read_file

_GRACE_SECONDS = 30


def serve(connection: Connection) -> None:
    while True:
        request, (content,) = wire.receive(connection)
        try:
            fields, payloads = _answer(connection, request, content)
        except CitewellError as error:
            fields, payloads = {"error": error.message, "code": error.code, "status": error.status}, []
        except MemoryError:
            fields, payloads = {"out_of_memory": True}, []
        wire.send(connection, fields, *payloads)
        signal.alarm(0)
        del content, payloads


def _answer(connection: Connection, request: dict[str, Any], content: bytes) -> wire.Message:
    settings = ParsingSettings(**request["settings"])
    # The parent keeps the time. The alarm ends a child that hangs after its parent was killed.
    allowance = round(settings.parse_seconds) + _GRACE_SECONDS
    signal.alarm(allowance)

    def tesseract() -> Path:
        signal.alarm(0)
        wire.send(connection, {"needs_tesseract": True})
        reply, _ = wire.receive(connection)
        signal.alarm(allowance)
        if "error" in reply:
            raise failures.ocr_failed(reply["error"])
        return Path(reply["path"])

    if "page" in request:
        return {}, [page_image(request["name"], content, request["page"], settings)]
    parsed = read_file(Source(request["name"], content, settings, tesseract))
    fields = {
        "title": parsed.title,
        "parser": parsed.parser,
        "warnings": parsed.warnings,
        "name": parsed.name,
    }
    return fields, [parsed.text.encode(), parsed.layout.to_bytes()]


if __name__ == "__main__":
    # Ctrl-C reaches the whole process group; it is for the parent to decide what becomes of the document.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
