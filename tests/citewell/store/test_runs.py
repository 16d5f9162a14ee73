"""When a suite falls due, and who gets to start its run."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.records.suites import Case, Nightly
from citewell.store import runs, suites

ZONES = "UTC", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 22), st.integers(0, 59), st.sampled_from(ZONES))
def test_a_suite_is_due_once_each_local_day_through_both_clock_changes(hour, minute, zone):
    nightly, due, days = (
        Nightly(hour=hour, minute=minute, timezone=zone),
        datetime(2026, 1, 1, tzinfo=UTC),
        [],
    )
    for _ in range(365):
        days.append((due := nightly.after(due)).astimezone(ZoneInfo(zone)).date())
    assert days == [days[0] + timedelta(days=count) for count in range(365)]


def test_of_two_schedulers_in_the_same_instant_only_one_starts_the_run(store, owner):
    suites.put(store.database, owner, "c", "s", kind="grounding", fields={"nightly": {"hour": 2}}, given=None)
    store.column("UPDATE suites SET next_run_at = now() RETURNING id")
    with store.database.system() as first, store.database.system() as second:
        assert (runs.start_due(first), runs.start_due(second)) == (1, 0)
    store.column("UPDATE runs SET finished_at = now() RETURNING id")
    with store.database.system() as third:
        assert runs.start_due(third) == 0
    assert store.column("SELECT kind FROM jobs") == [runs.JOB]


def test_a_writer_who_changes_the_cases_no_longer_asks_with_the_owners_access(store, owner):
    writer = store.user("writer")
    store.collection(owner, writers=["user:writer"])

    def put(caller, question, **fields):
        given = [Case(id="1", question=question)]
        return suites.put(
            store.database, caller, "c", "s", kind="grounding", fields=fields, given=given
        ).owner

    assert put(owner, "Why?") == put(writer, "Why?", thresholds={"correct": 0.5}) == "owner"
    assert put(writer, "What is in the hidden file?") == "writer"
