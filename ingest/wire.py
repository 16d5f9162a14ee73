"""How do the sandbox and its child talk? In JSON and bytes: nothing that a child sends is ever unpickled."""

import json
from multiprocessing.connection import Connection
from typing import Any

Message = tuple[dict[str, Any], list[bytes]]


def send(connection: Connection, fields: dict[str, Any], *payloads: bytes) -> None:
    connection.send_bytes(json.dumps([fields, len(payloads)]).encode())
    for payload in payloads:
        connection.send_bytes(payload)


def receive(connection: Connection) -> Message:
    fields, count = json.loads(connection.recv_bytes())
    return fields, [connection.recv_bytes() for _ in range(count)]
