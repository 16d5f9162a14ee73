"""The process that opens one spreadsheet, runs one query, or visits one database.

It reads a line of JSON and then bytes, and writes the same. Its own alarm keeps the time.
"""

import json
import signal
import sys
from pathlib import Path
from typing import Any

from citewell.errors import CitewellError, TooLarge, Unreadable
from citewell.settings.parsing import ParsingSettings
from serving.tables.records import Shape


def read(request: dict[str, Any], content: bytes) -> tuple[Any, list[str]]:
    from ingest.readers import Source
    from ingest.sheets import read_sheets
    from serving.tables.engine import reserved_words
    from serving.tables.shaping import shape_sheet

    settings = ParsingSettings(**request["parsing"])
    room, tables, reserved = request["cells"], [], [*reserved_words(), "rowid"]
    try:
        for sheet in read_sheets(Source(request["name"], content, settings, Path)):
            rows, width = [], 0
            for row in sheet.rows:
                rows.append(row)
                width = max(width, len(row.cells))
                if len(rows) * width > room:
                    raise TooLarge(f"It has over {request['cells']:,} cells (CITEWELL_TABLE_CELLS).")
            room -= len(rows) * width
            tables += [shape_sheet(sheet, rows, reserved)] if rows else []
    except (CitewellError, MemoryError):
        raise
    except Exception as error:  # Each library has its own ways to fail on a broken file.
        raise Unreadable(f"It cannot be read as a spreadsheet ({type(error).__name__}).") from error
    return [table.shape.model_dump() for table in tables], [
        json.dumps([*table.values, table.row_numbers]) for table in tables
    ]


def query(request: dict[str, Any], content: bytes) -> tuple[Any, list[str]]:
    from serving.tables.engine import Engine

    engine = Engine(request["megabytes"])
    for (name, shape), values in zip(request["tables"].items(), content.splitlines(), strict=True):
        engine.load(name, Shape(**shape), json.loads(values))
    signal.setitimer(signal.ITIMER_REAL, request["query_seconds"])
    run = engine.citable if request["citable"] else engine.query
    return run(request["sql"], request["rows"]).model_dump(), []


def visit(request: dict[str, Any], _: bytes) -> tuple[Any, list[str]]:
    from serving.tables.databases.records import Visit
    from serving.tables.databases.visiting import carry_out

    return carry_out(Visit(**request["visit"])).model_dump(), []


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    signal.setitimer(signal.ITIMER_REAL, request["seconds"])
    job = {"read": read, "query": query, "visit": visit}[request["job"]]
    lines: list[str] = []
    try:
        result, lines = job(request, sys.stdin.buffer.read())
        reply = {"result": result}
    except CitewellError as error:
        reply = {"error": error.message, "code": error.code}
    except MemoryError:
        reply = {"out_of_memory": True}
    print(json.dumps(reply), *lines, sep="\n")


if __name__ == "__main__":
    main()
