import json

import pytest

from citewell.records.tables import TableSource
from citewell.store.served import Served
from serving.tables import child
from serving.tables.catalog import Table
from serving.tables.engine import Engine
from serving.tables.records import Shape


class Spreadsheet:
    """A file's tables, made as the engine's process makes them. The first is `t`, the next `t2`."""

    def __init__(self, content, name="t.csv", cells=100_000):
        content = content.encode() if isinstance(content, str) else content
        shapes, lines = child.read({"name": name, "cells": cells, "parsing": {}}, content)
        self.tables = [
            Table(
                TableSource(
                    table=f"t{n if n > 1 else ''}", document_id="d", document_name=name, version=1, sheet=None
                ),
                Served(id="d", collection="c", name=name, title="", version=1, version_id=1),
                Shape(**shape),
                line.encode(),
            )
            for n, (shape, line) in enumerate(zip(shapes, lines, strict=True), 1)
        ]
        self.shape = self.tables[0].shape
        self.types = {column.name: column.type for column in self.shape.columns}

    def query(self, sql, rows=100):
        engine = Engine(256)
        for table in self.tables:
            engine.load(table.source.table, table.shape, json.loads(table.values))
        return engine.citable(sql, rows)

    def rows(self, sql="FROM t"):
        return self.query(sql).rows


@pytest.fixture(scope="session")
def spreadsheet():
    return Spreadsheet
