"""A run as tables, the same in the terminal and on the page."""

import json
import textwrap
from collections.abc import Sequence

from citewell.records.runs import Change, Cost, Pair, Result, Run, Verdict
from evals.reports.blocks import Cell, Table, formatted

TEXT_CHARACTERS = 300
OUTCOMES = {
    "better": Cell("Better", tone="good"),
    "mixed": Cell("Mixed"),
    "unclear": Cell("No clear gain"),
    "worse": Cell("Worse", tone="bad"),
}


def summary(run: Run, verdict: Verdict) -> list[Table]:
    """The figures, the arms against each other, the run against its baseline, and how any variants did."""
    changes = [change for change in verdict.changes if change.arm == run.arms[0]]
    tables = [_figures(run, verdict)]
    for arm in run.arms[1:]:
        contrasts = [change for change in verdict.contrasts if change.arm == arm]
        tables.append(_changes(f"The arm {arm} against {run.arms[0]}", run.arms[0], arm, contrasts))
    tables.append(_changes("Against the baseline", "Baseline", "This run", changes))
    return [table for table in (*tables, _variants(verdict)) if table.rows]


def worse_cases(pairs: Sequence[Pair], limit: int) -> Table:
    worse = [pair for pair in pairs if pair.worse]
    return Table(
        "Cases that got worse",
        ["Question", "Worse on", "Baseline", "This run"],
        [
            [_question(pair.after), ", ".join(pair.worse), _text(pair.before), _text(pair.after)]
            for pair in worse[:limit]
        ],
        note=f"The first {limit} of {len(worse)}." if worse[limit:] else "",
    )


def weakest_cases(ranked: Sequence[tuple[Result, str]], limit: int) -> Table:
    """`ranked` pairs each result with what it fell short on."""
    return Table(
        "Weakest cases",
        ["Question", "Expected", "Got", "Short on"],
        [[_question(result), _expected(result), _text(result), short] for result, short in ranked[:limit]],
        note=f"The first {limit} of {len(ranked)}." if ranked[limit:] else "",
    )


def provenance(run: Run, baseline: Run | None) -> Table:
    """What the run was made with, and the baseline's value wherever that differs."""
    now, then = _facts(run), _facts(baseline or run)
    rows = [
        [name, Cell(value, f"was {then.get(name, 'unset')}", "bad") if then.get(name) != value else value]
        for name, value in now.items()
    ]
    return Table("Settings, models and corpus", ["Name", "Value"], rows)


def _facts(run: Run) -> dict[str, str]:
    flat: dict[str, object] = {}
    for name, value in sorted(run.provenance.items(), key=lambda item: (isinstance(item[1], dict), item[0])):
        flat |= {f"{name}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {name: value}
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in flat.items()}


def _figures(run: Run, verdict: Verdict) -> Table:
    cells: dict[tuple[str, str], dict[str, Cell]] = {}
    for figure in verdict.figures:
        value, low, high = (formatted(each, figure.unit) for each in (figure.value, figure.low, figure.high))
        cell = Cell(value, f"{low} to {high}, n={figure.cases}")
        cells.setdefault((figure.label, figure.metric), {})[figure.arm] = cell
    rows = [[Cell(*metric), *(arms.get(arm, Cell("")) for arm in run.arms)] for metric, arms in cells.items()]
    return Table("Figures", ["Metric", *run.arms], rows, note="With 95% intervals, and the cases counted.")


def _variants(verdict: Verdict) -> Table:
    def cost(each: Cost) -> str:
        return f"{each.label}: {formatted(each.before, each.unit)} to {formatted(each.after, each.unit)}"

    rows: list[list[str | Cell]] = [
        [each.variant, OUTCOMES[each.outcome], each.summary, "; ".join(map(cost, each.costs))]
        for each in verdict.judgements
    ]
    return Table(
        "Variants against the collection as it was", ["Variant", "Outcome", "Why", "Cost of a case"], rows
    )


def _changes(title: str, before: str, after: str, changes: Sequence[Change]) -> Table:
    rows: list[list[str | Cell]] = [
        [
            change.label,
            formatted(change.before, change.unit),
            Cell(formatted(change.after, change.unit), tone="bad" if change.regressed else ""),
            f"{change.worse} / {change.better} / {change.cases}",
            f"{change.p_value:.3f}",
        ]
        for change in changes
    ]
    columns = ["Metric", before, after, "Worse / better / cases", "p"]
    return Table(title, columns, rows, note="A paired randomisation test on the cases that both have.")


def _question(result: Result) -> Cell:
    return Cell(_short(result.case.question), "" if result.case.origin == "given" else result.case.origin)


def _expected(result: Result) -> str:
    case = result.case
    if case.expect not in ("answer", None):
        return "An abstention"
    wanted = " + ".join(case.all_needles) or " | ".join(case.needles or case.answers)
    return _short(wanted or ", ".join(gold.document for gold in case.evidence))


def _text(result: Result) -> str:
    return _short(str(result.detail["text"]))


def _short(text: str) -> str:
    return next(iter(textwrap.wrap(text, TEXT_CHARACTERS)), "") + ("…" if text[TEXT_CHARACTERS:] else "")
