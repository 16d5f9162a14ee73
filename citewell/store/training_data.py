"""What tuning may learn from: passages that all of a collection's readers may read, and shared ratings."""

from collections.abc import Collection
from typing import NamedTuple

from citewell.store.database import Connection
from citewell.store.generations import Generation

_IS_OPEN = "(d.readers IS NULL AND v.past_readers = '{}' OR is_open_to_all_readers(v.id))"


class OpenChunk(NamedTuple):
    id: int
    document_key: int
    version_id: int


class Judged(NamedTuple):
    """A query, and the keys of the documents that answer it."""

    query: str
    documents: list[int]


def hold_open_chunks(
    connection: Connection, generation: Generation, first: Collection[int], limit: int
) -> list[OpenChunk]:
    """A sample that begins with the documents whose keys are `first`, in order of name and place.

    Nobody can delete or restrict them until the transaction ends.
    """
    served = f"""FROM chunks k JOIN versions v ON v.id = k.version_id
                 JOIN documents d ON d.key = v.document_key AND d.serving_version = v.number
                 WHERE {_IS_OPEN}"""
    sample = connection.execute(
        f"""SELECT k.id, d.key {served} AND k.generation_id = %s
            ORDER BY d.key IN (SELECT unnest(%s::bigint[])) DESC, hashint8(k.id) LIMIT %s""",
        (generation.id, list(first), limit),
        prepare=False,
    ).fetchall()
    connection.execute(
        "SELECT FROM documents WHERE key = ANY(%s::bigint[]) ORDER BY key FOR SHARE",
        (list({row.key for row in sample}),),
    )
    connection.execute("SELECT FROM collections WHERE id = %s FOR SHARE", (generation.collection_id,))
    # Once more, since one may have been restricted before its lock was had.
    rows = connection.execute(
        f"""SELECT k.id, d.key, v.id AS version_id {served} AND k.id = ANY(%s::bigint[])
            ORDER BY d.name, k.start_at""",
        ([row.id for row in sample],),
        prepare=False,
    )
    return [OpenChunk(*row) for row in rows]


def chunk_texts(connection: Connection, chunk_ids: Collection[int]) -> dict[int, tuple[str, str]]:
    """Each chunk's context and text, by its id."""
    rows = connection.execute(
        "SELECT id, context, text FROM chunks WHERE id = ANY(%s::bigint[])", (list(chunk_ids),), binary=True
    )
    return {row.id: (row.context, row.text) for row in rows}


def language(connection: Connection, collection_id: int) -> str | None:
    rows = connection.execute("SELECT language FROM collections WHERE id = %s", (collection_id,))
    return next((each for (each,) in rows), None)


def rated(connection: Connection, collection_id: int, limit: int) -> list[Judged]:
    """The latest shared ratings, each with the answer that the owner approved, or else what a good one cited.

    A bad rating alone doesn't say that search was at fault. A follow-up means nothing without its past.
    """
    rows = connection.execute(
        """SELECT a.answer->>'question' AS query, found.keys
           FROM shares s JOIN feedback f USING (answer_id) JOIN answers a ON a.id = s.answer_id
           LEFT JOIN reviewed r ON r.answer_id = a.id AND r.collection_id = s.collection_id,
           LATERAL (SELECT ARRAY(
               SELECT key FROM documents WHERE id = r.approved_id
               UNION
               SELECT d.key FROM answer_parts p, jsonb_each(p.body) AS part,
                    jsonb_path_query(part.value, '$.citations[*].document_id') AS cited
               JOIN documents d ON d.id = (cited #>> '{}')::uuid
               WHERE p.answer_id = a.id AND p.record = 'answer' AND starts_with(part.key, 'sentences/')
                 AND f.rating = 'up' AND r.approved_id IS NULL) AS keys) AS found
           WHERE s.collection_id = %s AND found.keys <> '{}'
             AND NOT a.answer @> '{"narrowed": true}' AND NOT a.answer->'parts' ? 'rewritten_question'
           ORDER BY f.created_at DESC LIMIT %s""",
        (collection_id, limit),
    )
    return [Judged(*row) for row in rows]
