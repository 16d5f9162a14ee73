"""When a suite falls due, and who gets to start its run."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.records.suites import Nightly
from citewell.store import runs, suites, trials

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


def test_a_trial_holds_up_neither_the_nightly_run_nor_one_that_is_asked_for(store, owner):
    fields = {"nightly": {"hour": 2}}
    suite = suites.put(store.database, owner, "c", "s", kind="grounding", fields=fields, given=None)
    trials.start(store.database, owner, suite.id, {"strict": True}, [])
    store.column("UPDATE suites SET next_run_at = now() RETURNING id")
    with store.database.system() as connection:
        assert runs.start_due(connection) == 1
    nightly = runs.start(store.database, owner, suite.id)
    assert (nightly.trigger, nightly.options) == ("nightly", {})
