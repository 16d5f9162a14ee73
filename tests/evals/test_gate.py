"""The gate's verdict, and the reports made of it."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import lxml.html
import pytest

from citewell.records.runs import Result, Run, SideBySide
from citewell.records.suites import Case
from evals import gate
from evals.kind import Kind, Metric
from evals.reports.junit import junit
from evals.reports.run import html

METRICS = (
    Metric("correct", "Correct"),
    Metric("wrong", "Wrong", better="lower"),
    Metric("seconds", "Time", "seconds", "lower", gated=False),
)
MARKUP = '</td><script>alert(1)</script><img src="x">\x1b]]>&'


def scores(values, metric="correct", arm="pipeline"):
    return {arm: {str(at): {metric: float(value)} for at, value in enumerate(values)}}


def judge(after, before=None, **thresholds):
    return gate.judge(METRICS, list(after), after, thresholds=thresholds, baseline=before and ("old", before))


@pytest.mark.parametrize(
    ("metric", "before", "after", "passes"),
    [
        ("correct", [1] * 20, [0] * 6 + [1] * 14, False),
        ("correct", [1] * 20, [0] * 5 + [1] * 15, True),
        ("correct", [1, 0] * 10, [0, 1] * 10, True),
        ("correct", [0] * 20, [1] * 20, True),
        ("wrong", [0] * 20, [1] * 20, False),
        ("correct", [1] * 3, [0] * 3, False),
        ("correct", [1], [0], False),
        ("correct", [1] * 3, [1, 1, 0], True),
        ("correct", [1] * 4 + [0] * 6, [0] * 10, False),
        ("correct", [1] + [0] * 19, [0] * 20, True),
        ("wrong", [0] * 2, [1] * 2, False),
        ("seconds", [1] * 20, [9] * 20, True),
    ],
)
def test_a_collapse_or_a_worsening_that_luck_would_not_explain_is_a_regression(metric, before, after, passes):
    assert judge(scores(after, metric), scores(before, metric)).passed is passes


@pytest.mark.parametrize(
    ("before", "after", "passes"),
    [
        ({"correct": 1}, {"correct": 0, gate.MISSING: 1}, False),
        ({"correct": 1}, {"correct": 0, gate.SOURCE_GONE: 1}, False),
        ({"correct": 1}, {"correct": 1, gate.SOURCE_GONE: 1}, True),
        ({"correct": 0, gate.MISSING: 1}, {"correct": 0, gate.MISSING: 1}, True),
    ],
)
def test_one_case_that_lost_its_document_fails_a_large_suite(before, after, passes):
    old, new = ({"pipeline": scores([1] * 50)["pipeline"] | {"lease": each}} for each in (before, after))
    assert list(judge(new, old).failures) == ([] if passes else ["documents"])


def test_a_threshold_is_a_floor_or_a_ceiling_and_fails_when_nothing_measured_it():
    assert judge(scores([1, 1, 1, 0]), correct=0.75).passed
    assert not judge(scores([1, 1, 1, 0]), correct=0.76).passed
    assert not judge(scores([1, 0], "wrong"), wrong=0.4).passed
    assert "no case measured it" in judge(scores([1]), wrong=0.5).failures["threshold wrong"]


def test_a_later_arm_fails_a_run_only_by_its_own_threshold():
    before, after = (scores([1] * 9) | scores([value] * 9, arm="model") for value in (1, 0))
    assert judge(after, before).passed
    assert not judge(after, before, **{"model:correct": 0.5}).passed


def test_a_baseline_with_no_case_in_common_does_not_pass_for_agreement():
    assert list(judge(scores([1]), {"pipeline": {"other": {"correct": 1.0}}}).failures) == ["baseline"]


@pytest.fixture
def regression():
    """Two runs of six questions that are full of markup, with the later run's results."""
    before, after = (
        [
            Result(
                case=Case(id=str(n), question=MARKUP),
                arm="pipeline",
                scores={"correct": score},
                detail={"text": MARKUP},
            )
            for n in range(6)
        ]
        for score in (1, 0)
    )
    old = Run(
        **dict.fromkeys(("id", "suite_id", "suite", "collection"), "old"),
        kind="grounding",
        trigger="nightly",
        status="done",
        done=6,
        total=6,
        arms=("pipeline",),
        provenance={"generator": "large"},
        notices=(),
        verdict=judge(scores([1] * 6)),
        created_at=datetime(2026, 3, 1, tzinfo=UTC),
        finished_at=None,
    )
    verdict = judge(scores([0] * 6), scores([1] * 6), correct=0)
    new = replace(
        old, verdict=verdict, provenance={"generator": MARKUP}, created_at=old.created_at + timedelta(1)
    )
    pairs = tuple(gate.pair_up(METRICS, before, after))
    return SideBySide(before=old, after=new, changes=verdict.changes, pairs=pairs), after


def test_the_html_report_needs_nothing_else_and_shows_markup_as_text(regression):
    both, results = regression
    kind = Kind(metrics=METRICS, options=None, open=None, passing=(), settings=())
    page = lxml.html.fromstring(html(kind, both.after, results, [both.after, both.before], both))
    assert not page.xpath("//script | //img | //link | //*[@src or @href]")
    assert "<script>alert(1)</script>" in page.text_content()
    assert "was large" in page.text_content()
    assert page.xpath("//circle/title/text()") == ["pipeline: 100.0%, 01 Mar", "pipeline: 0.0%, 02 Mar"]


def test_junit_fails_the_checks_that_failed_and_lists_the_cases(regression):
    both, _ = regression
    [suite] = ElementTree.fromstring(junit(both.after, both.after.verdict, both.pairs))
    failed = {test.get("name"): test.findtext("failure") for test in suite.iter("testcase")}
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    assert (failed["run"], failed["threshold correct"]) == (None, None)
    assert failed["regression correct"].count("<script>") == 6
