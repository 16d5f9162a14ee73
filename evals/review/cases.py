"""Makes an eval case of an item of the review."""

from dataclasses import replace

from citewell.errors import Invalid
from citewell.records.answers import REMOVED
from citewell.records.feedback import Feedback
from citewell.records.suites import Case
from citewell.store import cases, review, suites
from citewell.store.access import Caller
from citewell.store.database import Connection, Database
from evals.grounding.gathering import derive_case, require_replaceable


def add_case(
    database: Database,
    caller: Caller,
    collection: str,
    answer_id: str,
    *,
    suite: str,
    question: str,
    correction: str,
) -> Case:
    """Put it in the suite of this name, which is made if need be. What is left empty is the asker's."""
    with database.system() as connection:
        grant, found = review.hold(connection, caller, collection, answer_id)
        suite_id = suites.ensure(connection, caller, collection, suite, "grounding").id
        derived = _derived(connection, caller, collection, found, question, correction)
        if old := cases.load(connection, suite_id).get(derived.case.id):
            require_replaceable(connection, caller, old, derived.case)
        review.mark(
            connection, grant, found.item, "case_id", cases.add_derived(connection, suite_id, derived, caller)
        )
    return derived.case


def _derived(
    connection: Connection,
    caller: Caller,
    collection: str,
    found: review.Reviewed,
    question: str,
    correction: str,
) -> cases.DerivedCase:
    """It has nothing of the questions before it. Someone else's is tied to their share, and ends with it."""
    item, stored = found.item, found.stored
    correction = correction or ("" if item.correction == REMOVED else item.correction)
    elsewhere = any(each.collection != collection for s in item.sentences for each in s.citations)
    if not correction and (item.removed or item.narrowed or elsewhere or stored.answer.interrupted):
        raise Invalid(
            "Give the right answer. The one that was shown cannot serve: part of it is missing, or it came "
            "from another collection or from a few chosen documents.",
            code="correction_needed",
        )
    answer = replace(stored.answer, question=question or item.question, rewritten_question=None)
    rating = Feedback(rating=item.rating or "down", correction=correction)
    derived = derive_case(
        connection, replace(stored, answer=answer, question_version_ids=()), rating, "added"
    )
    return replace(
        derived,
        case=replace(derived.case, history=()),
        answer_id=None if stored.asker_id == caller.id else item.id,
    )
