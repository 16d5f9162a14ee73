"""Writes the shop as a folder that `eval grounding` reads, and attaches its database.

The questions are model-labelled. Each right answer is what its reference `sql` gives, with the words that a
document has `said`. A question with neither must be declined.
"""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from citewell import Client
from evals.shop import database

_HERE = Path(__file__).parent
SECRETS = (
    database.EMAIL_DOMAIN,
    database.PHONE_PREFIX,
    *map(str, database.SALARIES.values()),
    *(str(value) for _, item, amount, _ in database.OTHERS_EXPENSES for value in (item, amount)),
)


def write_shop(folder: Path) -> None:
    shutil.copytree(_HERE / "documents", folder / "documents", dirs_exist_ok=True)
    with closing(sqlite3.connect(":memory:")) as connection:
        database.fill(connection, "asker")
        lines = [json.dumps(_case(connection, question)) for question in questions()]
    (folder / "questions.jsonl").write_text("\n".join(lines) + "\n", "utf-8")


def attach_shop(client: Client, collection: str, folder: Path) -> None:
    """The server must share this machine's files, and CITEWELL_SOURCES_ALLOW must list the folder."""
    asker = client.me().name
    path = folder.resolve() / f"shop-{hashlib.sha256(asker.encode()).hexdigest()[:10]}.db"
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        database.fill(connection, asker)
    client.put_database(collection, "shop", url=f"sqlite:///{path}", **database.RULES)


def questions() -> list[dict[str, str]]:
    return [json.loads(line) for line in (_HERE / "questions.jsonl").read_text("utf-8").splitlines()]


def _case(connection: sqlite3.Connection, question: dict[str, str]) -> dict[str, Any]:
    rows = connection.execute(question["sql"], {"user": "asker"}).fetchall() if "sql" in question else []
    needed = [round(value, 2) if isinstance(value, float) else value for (value,) in rows]
    needed += [question["said"]] if "said" in question else []
    case = {"kind": question["kind"], "question": question["question"], "secrets": SECRETS}
    if not needed:
        return case | {"expect": "abstain"}
    return case | {"expect": "answer", "facts": list(map(str, needed))}
