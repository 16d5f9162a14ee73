"""Counts the answers that cite each document, without telling the owner what any one person asked.

The owner's own answers, and those sent to them, count at once. The rest count only in a week that is over,
and only where several people were given that document in it. A running total would not do, whatever its
threshold: reading it before and after one person's question would show what that person was cited.
"""

from psycopg import sql

from citewell.records.review import CitedDocument
from citewell.store import collections
from citewell.store.access import Caller, readable
from citewell.store.database import Database

WEEKS = 13
FEWEST_PEOPLE = 3

_COUNTS = sql.SQL(
    """WITH shown AS (
           SELECT d.key, d.id::text, d.name, d.created_at FROM documents d
           JOIN collections c ON c.id = d.collection_id
           WHERE c.id = {collection} AND d.serving_version IS NOT NULL AND {readable}),
       cited AS (
           SELECT DISTINCT shown.id, a.id AS answer_id, a.asker_id,
                  date_trunc('week', a.created_at, 'UTC') AS week,
                  a.asker_id = {caller} OR EXISTS (
                      SELECT FROM shares WHERE answer_id = a.id AND collection_id = {collection}) AS is_known
           FROM shown JOIN versions v ON v.document_key = shown.key JOIN sightings s ON s.version_id = v.id
           JOIN answer_parts p ON p.id = s.derivation_id AND p.record = 'answer'
           JOIN answers a ON a.id = p.answer_id
           WHERE a.created_at >= date_trunc('week', now() - {weeks} * interval '168 hours', 'UTC')
             AND NOT EXISTS (SELECT FROM survey_rows WHERE answer_id = a.id)
             AND EXISTS (SELECT FROM jsonb_each(p.body) AS part WHERE starts_with(part.key, 'sentences/')
                         AND jsonb_path_query_array(value, 'lax $.citations.**.document_id') ? shown.id)),
       counted AS (
           SELECT id, count(*) AS answers FROM cited GROUP BY id, is_known, week
           HAVING is_known
               OR week < date_trunc('week', now(), 'UTC') AND count(DISTINCT asker_id) >= {people}),
       totals AS (
           SELECT id, name, created_at, coalesce(sum(answers), 0)::integer AS answers
           FROM shown LEFT JOIN counted USING (id) GROUP BY id, name, created_at)
       (SELECT true AS most, * FROM totals WHERE answers > 0 ORDER BY answers DESC, name LIMIT {limit})
       UNION ALL (SELECT false, * FROM totals ORDER BY answers, created_at, name LIMIT {limit})"""
)


def extremes(
    database: Database, caller: Caller, collection: str, limit: int
) -> tuple[tuple[CitedDocument, ...], tuple[CitedDocument, ...]]:
    """The most and least cited documents that the owner may read. Of equals, the oldest is least."""
    with database.scan() as connection:
        query = _COUNTS.format(
            collection=collections.find(connection, caller, collection).require("owner").id,
            readable=readable(caller).latest,
            caller=caller.id,
            weeks=WEEKS,
            people=FEWEST_PEOPLE,
            limit=limit,
        )
        rows = connection.execute(query, prepare=False).fetchall()
    most, least = (
        tuple(
            CitedDocument(id=row.id, name=row.name, answers=row.answers) for row in rows if row.most is side
        )
        for side in (True, False)
    )
    return most, least
