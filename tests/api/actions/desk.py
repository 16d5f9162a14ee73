"""A clerk with a collection, and a shop's MCP server whose tools their group may use."""

import json
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import dataclass

import psycopg

from citewell import Client
from serving.writing.prompt import NO_ANSWER
from tests.api.world import word

POLICY = "Damaged goods are refunded in full."


def call(tool, **arguments):
    return json.dumps({"tool": tool, "arguments": arguments})


FINISH = call("finish")
NOTES = call("run_query", sql="SELECT note FROM notes")


@dataclass
class Desk:
    """`shelf` has one document, and `bare` has none. The clerk may read both."""

    stack: object
    admin: Client
    shop: object
    name: str
    group: str
    key: str
    clerk: Client
    _first_tools: list | None = None

    def reset(self):
        self.shop.reset()
        if self.clerk.tools() != self._first_tools or not self._first_tools:
            self.register(self.name, trusted=False)
            self._first_tools = self.clerk.tools()

    def register(self, name, **fields):
        server = self.admin.put_tool_server(name, **{"url": self.shop.url} | fields)
        for tool in server.tools:
            marks = {"users": [f"group:{self.group}"], "read_only": tool.name != "refund"}
            self.admin.allow_tool(name, tool.name, fingerprint=tool.fingerprint, **marks)

    def states(self, name=None):
        return {tool.name: tool.state for tool in self.admin.tool_server(name or self.name).tools}

    def collection(self, *texts):
        name = self.admin.put_collection(word(), readers=[f"group:{self.group}"]).name
        if texts:
            self.admin.upload_records(name, [{"name": word(), "text": text} for text in texts])
            self.admin.wait_for_collection(name)
        return name

    def database(self, folder, note):
        """A collection with no documents, and a database whose table `notes` has one row."""
        with closing(sqlite3.connect(path := folder / "notes.db")) as connection, connection:
            connection.execute("CREATE TABLE notes AS SELECT ? AS note", [note])
        self.admin.put_database(name := self.collection(), "notes", url=f"sqlite:///{path}", readers=None)
        return name

    def call(self, tool, **arguments):
        return call(f"{self.name}.{tool}", **arguments)

    def play(self, *proposals, says=NO_ANSWER):
        """The model makes these proposals, then finishes, and writes `says` whenever it is asked to write."""
        left = list(proposals)
        self.stack.llm.play(
            lambda request: says if "response_format" not in request else left.pop(0) if left else FINISH
        )

    def pause(self, *later, among=None, says=NO_ANSWER, **fields):
        """An answer that waits for a refund of 40 euros."""
        self.play(self.call("refund", number="A17", euros=40), *later, says=says)
        answer = self.clerk.ask(among or self.shelf, "Refund order A17.", actions=True, **fields)
        assert answer.status == "awaiting_approval"
        return answer

    def sql(self, query, *values):
        with psycopg.connect(self.stack.database_url) as connection:
            cursor = connection.execute(query, values)
            return cursor.fetchall() if cursor.description else None


@contextmanager
def open_desk(stack, admin, shop):
    group = word()
    key = admin.create_user(word(), groups=[group]).key
    with Client(stack.url, key) as clerk:
        desk = Desk(stack, admin, shop, f"shop-{word()}", group, key, clerk)
        desk.shelf, desk.bare = desk.collection(POLICY), desk.collection()
        desk.reset()
        yield desk
        admin.delete_tool_server(desk.name)
