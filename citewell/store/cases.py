"""The cases of a suite. Each is hidden with the documents that it is about, and outlives them.

A row is never edited for a new meaning: it is retired, so that past results keep the case that they measured.
Triggers keep a case in step with its documents as those arrive, are renamed, replaced or deleted.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from psycopg import sql
from psycopg.types.json import Jsonb
from pydantic import TypeAdapter

from citewell.errors import Conflict
from citewell.records.answers import REMOVED
from citewell.records.suites import Case, case_id
from citewell.store import derivations
from citewell.store.access import Caller, readable
from citewell.store.database import Connection

CASE = TypeAdapter(Case)


@dataclass(frozen=True)
class Author:
    """A user, and the key that they wrote with. Single sign-on has none."""

    user_id: int
    key_id: str | None


@dataclass(frozen=True, kw_only=True)
class StoredCase:
    """`answer_id` is the answer that a run gathered it from, and `private_to` then its only reader."""

    id: str
    case: Case
    author: Author | None
    answer_id: str | None
    private_to: int | None


@dataclass(frozen=True, kw_only=True)
class DerivedCase:
    """A case made from an answer or a passage, whose text came from `version_ids`.

    `typed` is the question as a person put it, which stays if one of those is deleted.
    """

    case: Case
    version_ids: Sequence[int]
    typed: str | None
    answer_id: str | None = None
    private_to: int | None = None


def is_open(caller: Caller) -> sql.Composable:
    """The condition on `cases k` that the caller may read the documents that it is about."""
    if caller.admin:
        return sql.SQL("true")
    return sql.SQL(
        """NOT EXISTS (SELECT FROM case_documents n WHERE n.case_id = k.id AND NOT (
               (n.document_key IS NULL OR EXISTS (
                   SELECT FROM documents d JOIN collections c ON c.id = d.collection_id
                   WHERE d.key = n.document_key AND {}))
               AND (k.author_id IS NOT DISTINCT FROM {} OR is_in_every(n.audiences, {}::text[]))))"""
    ).format(readable(caller).documents, caller.id, caller.sql_principals)


def is_listed(caller: Caller) -> sql.Composed:
    """The condition on `cases k` that the caller sees it. Its author always sees the question."""
    return sql.SQL("coalesce(k.private_to = {id}, true) AND (k.author_id = {id} OR {open})").format(
        id=caller.id, open=is_open(caller)
    )


def shown(row: Any) -> Case:
    """The case in a row with `body`, `copied` and `open`, with a marker for what is hidden or deleted."""
    case = _case(row.body | row.copied if row.open else row.body)
    # Whoever shares a question does not share what they asked before it.
    case = case if case.origin == "given" else replace(case, history=())
    if row.open:
        return case
    return Case(
        id=case.id,
        question=case.question,
        kind=case.kind,
        history=case.history,
        expect=case.expect,
        answers=(REMOVED,),
        origin=case.origin,
    )


def list_visible(connection: Connection, caller: Caller, suite_id: str) -> list[Case]:
    query = sql.SQL(
        """SELECT k.body, k.copied, {} AS open FROM cases k
           WHERE k.suite_id = %s AND NOT k.retired AND {} ORDER BY k.position"""
    ).format(is_open(caller), is_listed(caller))
    return [shown(row) for row in connection.execute(query, (suite_id,))]


def load(connection: Connection, suite_id: str) -> dict[str, StoredCase]:
    """Every case by its id, oldest first, whoever may see it."""
    rows = connection.execute(
        """SELECT id::text, key, body || copied AS body, author_id, author_key_id::text, answer_id::text,
                  private_to
           FROM cases WHERE suite_id = %s AND NOT retired ORDER BY position""",
        (suite_id,),
    )
    return {
        row.key: StoredCase(
            id=row.id,
            case=_case(row.body),
            author=row.author_id and Author(row.author_id, row.author_key_id),
            answer_id=row.answer_id,
            private_to=row.private_to,
        )
        for row in rows
    }


def open_to(connection: Connection, caller: Caller, stored: StoredCase) -> bool:
    query = sql.SQL("SELECT FROM cases k WHERE k.id = %s AND {}").format(is_open(caller))
    return connection.execute(query, (stored.id,)).rowcount > 0


def save_written(connection: Connection, caller: Caller, suite_id: str, written: Sequence[Case]) -> bool:
    """Make these the hand-written cases that the caller sees, and return whether that changed anything.

    Cases that are hidden from them stay. So does one that they send back as it was shown to them.
    """
    named = _find_documents(connection, suite_id, {gold.document for c in written for gold in c.evidence})
    stored, seen = load(connection, suite_id), {c.id: c for c in list_visible(connection, caller, suite_id)}
    new = []
    for case in written:
        old, renamed = stored.get(case.id), _with_names(case, named)
        if old and case.id not in seen:
            if old.author:
                raise hidden(case)
        elif old and _says_nothing_new(renamed, old.case, seen[case.id]):
            continue
        new.append(case)
    sent = {case.id for case in written}
    dropped = [key for key, case in seen.items() if case.origin == "given" and key not in sent]
    retire(connection, suite_id, [*dropped, *(case.id for case in new)])
    for case in new:
        row_id = _insert(connection, suite_id, _with_names(case, named), caller)
        _link_names(connection, row_id, {g.document: named.get(g.document) for g in case.evidence})
    return bool(new or dropped)


def save_one(connection: Connection, caller: Caller, suite_id: str, case: Case) -> Case:
    """Add a case, or edit the one with its id. Unless that came from a file, a new file leaves it alone."""
    stored = load(connection, suite_id)
    old = stored.get(case.id)
    if old and not (old.private_to in (None, caller.id) and open_to(connection, caller, old)):
        raise hidden(case)
    named = _find_documents(connection, suite_id, {gold.document for gold in case.evidence})
    case, replaced = _with_names(case, named), case.id
    if old is None or old.case.origin != "given":
        case = replace(case, origin="added")
    if old and old.case.origin != "given":
        # Its earlier turns are shown to no one, and another question's answer could tell what they were.
        case = replace(case, history=old.case.history if case.question == old.case.question else ())
    if old and old.case.id in (case_id(old.case.question), case_id(old.case.question, old.case.history)):
        # An id that stands for the question changes with it, or runs would pair two different questions.
        is_same = case_id(case.question) == case_id(old.case.question)
        case = case if is_same else replace(case, id=case_id(case.question, case.history))
    if case.id != replaced and case.id in stored:
        raise Conflict("The suite has this question already.", code="case_exists")
    connection.execute("UPDATE cases SET retired = true WHERE id = %s", (old and old.id,))
    row_id = _insert(connection, suite_id, case, caller, _still_copied(connection, old, case) if old else {})
    if old:
        _keep_askers_say(connection, caller, old, row_id)
    linked = _take_place_of(connection, old, row_id, case) if old else set()
    unlinked = {gold.document for gold in case.evidence} - linked
    _link_names(connection, row_id, {name: _named_now(named, name) for name in unlinked})
    retire(connection, suite_id, [])
    return case if case.origin == "given" else replace(case, history=())


def add_derived(connection: Connection, suite_id: str, derived: DerivedCase, author: Caller | None) -> str:
    """It takes the place of any case with the same id. Returns its row's id."""
    case, version_ids = derived.case, set(derived.version_ids)
    if derivations.has_rows(version_ids):  # A case is shown to more people than a database's rows may be.
        case = replace(case, question=derived.typed or case.question, rejected="")
    connection.execute(
        """SELECT FROM documents WHERE key IN (SELECT document_key FROM versions WHERE id = ANY(%s::bigint[]))
           ORDER BY key FOR KEY SHARE""",
        (list(version_ids),),
    )
    if derivations.hold(connection, version_ids) != version_ids:
        raise Conflict("A source was deleted while it was being read. Try again.", code="source_deleted")
    without_documents: dict[str, Any] = {} if derived.typed == case.question else {"question": derived.typed}
    without_documents |= {"rejected": None} if case.rejected else {}
    without_documents |= {"answers": []} if case.origin == "model-labelled" else {}
    retire(connection, suite_id, [case.id])
    row_id = _insert(
        connection, suite_id, case, author, without_documents, derived.answer_id, derived.private_to
    )
    connection.execute(
        """INSERT INTO case_documents
           SELECT %s, d.collection_id, d.name, d.name, d.key, v.number, v.past_readers
           FROM versions v JOIN documents d ON d.key = v.document_key WHERE v.id = ANY(%s::bigint[])""",
        (row_id, list(version_ids)),
    )
    return row_id


def retire(connection: Connection, suite_id: str, ids: Sequence[str]) -> None:
    """Take these cases out of the suite. A retired case is deleted once no result refers to it."""
    connection.execute(
        "UPDATE cases SET retired = true WHERE suite_id = %s AND key = ANY(%s::text[]) AND NOT retired",
        (suite_id, list(ids)),
    )
    connection.execute(
        """DELETE FROM cases k WHERE suite_id = %s AND retired
           AND NOT EXISTS (SELECT FROM results WHERE case_id = k.id)""",
        (suite_id,),
    )


def hidden(case: Case) -> Conflict:
    return Conflict(
        f"The suite has a case {case.id!r} ({case.question[:80]!r}) about a document that you cannot read. "
        "Leave it out, and it is kept.",
        code="case_hidden",
    )


def _says_nothing_new(sent: Case, stored: Case, seen: Case) -> bool:
    """A bare question does not erase what an added answer or its correction taught about it."""
    if stored.origin == "added" and sent == Case(id=sent.id, question=sent.question):
        return True
    return any(replace(sent, origin=known.origin) == known for known in (stored, seen))


def _still_copied(connection: Connection, old: StoredCase, new: Case) -> dict[str, Any]:
    """Of the fields that came from documents, those that an edit left alone, as a delete would leave them."""
    [row] = connection.execute("SELECT body, copied FROM cases WHERE id = %s", (old.id,))
    return {name: row.body[name] for name in row.copied if getattr(new, name) == getattr(old.case, name)}


def _keep_askers_say(connection: Connection, editor: Caller, old: StoredCase, row_id: str) -> None:
    """An edited case stays private if it was, and someone else's still ends with their share."""
    connection.execute(
        """UPDATE cases SET private_to = %s,
               answer_id = (SELECT id FROM answers WHERE id = %s::uuid AND asker_id <> %s) WHERE id = %s""",
        (old.private_to, old.answer_id, editor.id, row_id),
    )
    connection.execute("UPDATE reviewed SET case_id = %s WHERE case_id = %s", (row_id, old.id))


def _take_place_of(connection: Connection, old: StoredCase, row_id: str, new: Case) -> set[str]:
    """Tie it to the documents that the old one was made from, or that it still names. Returns their names."""
    ids = {"old": old.id, "new": row_id}
    connection.execute(
        "UPDATE cases SET position = (SELECT position FROM cases WHERE id = %(old)s) WHERE id = %(new)s", ids
    )
    dropped = {gold.document for gold in old.case.evidence} - {gold.document for gold in new.evidence}
    rows = connection.execute(
        """INSERT INTO case_documents
           SELECT %(new)s, collection_id, name, written_as, document_key, version, audiences, deleted
           FROM case_documents
           WHERE case_id = %(old)s AND (name <> ALL(%(dropped)s::text[])
                                        OR %(derived)s AND (document_key IS NOT NULL OR deleted))
           RETURNING name""",
        ids | {"dropped": list(dropped), "derived": old.case.origin != "given"},
    )
    return {row.name for row in rows}


def _named_now(named: Mapping[str, Any], name: str) -> Any:
    return next((document for document in named.values() if document.name == name), None)


def _find_documents(connection: Connection, suite_id: str, names: Iterable[str]) -> dict[str, Any]:
    """By each name, its document, or else the one that had the name when the suite first used it."""
    rows = connection.execute(
        """SELECT wanted, d.key, d.name FROM unnest(%(names)s::text[]) AS wanted
           JOIN suites s ON s.id = %(suite)s
           LEFT JOIN documents named ON named.collection_id = s.collection_id AND named.name = wanted
           LEFT JOIN (SELECT n.written_as, max(n.document_key) AS key
                      FROM cases k JOIN case_documents n ON n.case_id = k.id
                      WHERE k.suite_id = %(suite)s GROUP BY 1) AS renamed ON renamed.written_as = wanted
           JOIN documents d ON d.key = coalesce(named.key, renamed.key)
           ORDER BY d.key FOR KEY SHARE OF d""",
        {"names": list(names), "suite": suite_id},
    )
    return {row.wanted: row for row in rows}


def _with_names(case: Case, named: Mapping[str, Any]) -> Case:
    evidence = (
        replace(g, document=named[g.document].name) if g.document in named else g for g in case.evidence
    )
    return replace(case, evidence=tuple(evidence))


def _insert(
    connection: Connection,
    suite_id: str,
    case: Case,
    author: Caller | None,
    without_documents: Mapping[str, Any] | None = None,
    answer_id: str | None = None,
    private_to: int | None = None,
) -> str:
    """`without_documents` gives what each field that came from documents is once they are deleted."""
    body, bare = asdict(case), dict(without_documents or {})
    copied = {field: body[field] for field in bare}
    author_ids = (author.id, author.key_id) if author else (None, None)
    [(row_id,)] = connection.execute(
        """INSERT INTO cases (suite_id, key, origin, body, copied, author_id, author_key_id, answer_id,
                              private_to)
           VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s) RETURNING id::text""",
        (
            suite_id,
            case.id,
            case.origin,
            Jsonb(body | bare),
            Jsonb(copied),
            *author_ids,
            answer_id,
            private_to,
        ),
    )
    return str(row_id)


def _link_names(connection: Connection, row_id: str, documents: Mapping[str, Any]) -> None:
    """Until a document of that name comes, the case's audience is nobody."""
    connection.execute(
        """INSERT INTO case_documents
           SELECT k.id, s.collection_id, coalesce(d.name, written), written, d.key, coalesce(v.number, 1),
                  CASE WHEN d.key IS NULL THEN ARRAY['[]'::jsonb] ELSE coalesce(v.past_readers, '{}') END
           FROM cases k JOIN suites s ON s.id = k.suite_id
           CROSS JOIN unnest(%s::text[], %s::bigint[]) AS named (written, key)
           LEFT JOIN documents d ON d.key = named.key
           LEFT JOIN versions v ON v.document_key = d.key AND v.number = d.serving_version
           WHERE k.id = %s""",
        (list(documents), [found and found.key for found in documents.values()], row_id),
    )


def _case(body: Mapping[str, Any]) -> Case:
    def marked(fields: Mapping[str, Any], *names: str) -> dict[str, Any]:
        return {name: REMOVED if name in names and value is None else value for name, value in fields.items()}

    evidence = [marked(gold, "quote") for gold in body["evidence"]]
    return CASE.validate_python(marked(body, "question", "rejected") | {"evidence": evidence})
