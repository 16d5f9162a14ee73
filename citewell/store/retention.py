"""Deletes what has grown older than its setting allows."""

from datetime import timedelta

from citewell.settings.operations import OperationsSettings
from citewell.store.database import Database

# Rows a transaction, so that a first purge of years holds no lock for long.
BATCH = 1000

_ANSWERS = "DELETE FROM answers WHERE id IN (SELECT id FROM answers WHERE created_at < now() - %s LIMIT %s)"
# Its latest turn is as old as it is, so by now it has none.
_CONVERSATIONS = """DELETE FROM conversations WHERE id IN (
                        SELECT id FROM conversations WHERE updated_at < now() - %s LIMIT %s)"""
_SURVEYS = """DELETE FROM surveys WHERE id IN (
                  SELECT id FROM surveys WHERE finished_at < now() - %s LIMIT %s)"""
_TRACES = """WITH old AS (SELECT id FROM answers
                          WHERE created_at < now() - %s AND trace IS NOT NULL LIMIT %s),
                  parts AS (DELETE FROM answer_parts WHERE record = 'trace' AND answer_id IN (TABLE old))
             UPDATE answers SET trace = NULL WHERE id IN (TABLE old)"""
# A version's age counts from the next upload that could be read. One that an answer depends on stays.
_VERSIONS = """DELETE FROM versions WHERE id IN (
                   SELECT v.id FROM versions v JOIN documents d ON d.key = v.document_key
                   WHERE v.number < d.serving_version
                     AND EXISTS (SELECT FROM versions next WHERE next.document_key = d.key
                                 AND next.number > v.number AND next.text IS NOT NULL
                                 AND next.created_at < now() - %s)
                     AND NOT EXISTS (SELECT FROM sightings WHERE version_id = v.id)
                   LIMIT %s FOR UPDATE OF v SKIP LOCKED)"""
_AUDIT = "DELETE FROM audit_log WHERE id IN (SELECT id FROM audit_log WHERE at < now() - %s LIMIT %s)"
_USAGE = """DELETE FROM usage WHERE id IN (
                SELECT id FROM usage WHERE day < ((now() - %s) AT TIME ZONE 'UTC')::date LIMIT %s)"""


def purge(database: Database, settings: OperationsSettings) -> None:
    for statement, days in (
        (_ANSWERS, settings.keep_answers_days),
        (_CONVERSATIONS, settings.keep_answers_days),
        (_SURVEYS, settings.keep_answers_days),
        (_TRACES, settings.keep_traces_days),
        (_VERSIONS, settings.keep_versions_days),
        (_AUDIT, settings.keep_audit_days),
        (_USAGE, settings.keep_usage_days),
    ):
        while days is not None:
            with database.system() as connection:
                if connection.execute(statement, (timedelta(days=days), BATCH)).rowcount < BATCH:
                    break
