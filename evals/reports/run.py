"""The HTML report of one run, holding only the cases that its reader may see."""

from collections.abc import Sequence

from citewell.records.runs import Result, Run, SideBySide
from evals.kind import Kind, Metric
from evals.reports import frame, tables
from evals.reports.blocks import Block, Cell, Chart, Charts, Point, Table, formatted

CASES_SHOWN = 50


def html(
    kind: Kind, run: Run, results: Sequence[Result], history: Sequence[Run], against: SideBySide | None
) -> str:
    """`history` is newest first."""
    verdict, blocks = run.verdict, list[Block]()
    remarks = [Cell(reason, tone="bad") for reason in (verdict.failures.values() if verdict else ())]
    remarks += map(Cell, run.notices)
    if hidden := run.done - len(results):
        remarks.append(Cell(f"{hidden} of {run.done} results count in the figures but are hidden from you."))
    if verdict and verdict.figures:
        gated = run.arms[0]
        pairs = [pair for pair in against.pairs if pair.after.arm == gated] if against else []
        blocks += [
            *tables.summary(run, verdict),
            *kind.sections(run, results),
            _trends(run, history),
            tables.worse_cases(pairs, CASES_SHOWN),
            tables.weakest_cases(_weakest(kind.metrics, [r for r in results if r.arm == gated]), CASES_SHOWN),
        ]
    blocks.append(tables.provenance(run, against.before if against else None))
    return frame.page(
        run.suite,
        f"A {run.trigger} {run.kind} run on {run.collection}, {run.created_at:%Y-%m-%d %H:%M %Z}.",
        [block for block in blocks if (block.rows if isinstance(block, Table) else block.charts)],
        status=_status(run),
        remarks=remarks,
    )


def _status(run: Run) -> Cell:
    if run.verdict is None:
        return Cell(f"{run.done} of {run.total} done")
    if run.verdict.judgements:
        return Cell("Finished")
    return Cell("Passed", tone="good") if run.verdict.passed else Cell("Failed", tone="bad")


def _trends(run: Run, history: Sequence[Run]) -> Charts:
    runs = [each for each in reversed(history) if each.status == "done" and each.created_at <= run.created_at]
    if len(runs) < 2:
        return Charts("Trends", [])
    same_day = runs[0].created_at.date() == runs[-1].created_at.date()
    dates = [f"{each.created_at:{'%H:%M' if same_day else '%d %b'}}" for each in runs]
    ticks = {float(place): dates[place] for place in (0, len(runs) // 2, len(runs) - 1)}
    series: dict[str, dict[str, list[Point]]] = {}
    for place, each in enumerate(runs):
        for f in each.verdict.figures if each.verdict else ():
            point = Point(place, f.value, f.low, f.high, f"{formatted(f.value, f.unit)}, {dates[place]}")
            series.setdefault(f.metric, {arm: [] for arm in run.arms}).setdefault(f.arm, []).append(point)
    shown = {figure.metric: figure for figure in (run.verdict.figures if run.verdict else ())}
    charts = [
        Chart(figure.label, dict(series[metric]), figure.unit, x_ticks=ticks)
        for metric, figure in shown.items()
        if metric in series
    ]
    return Charts("Trends", charts, note=f"The last {len(runs)} runs, with 95% intervals.")


def _weakest(metrics: Sequence[Metric], results: Sequence[Result]) -> list[tuple[Result, str]]:
    """Ranked by how far each falls short of a perfect score, on the most important metric first."""
    rated = [metric for metric in metrics if metric.gated and metric.unit in ("share", "score")]

    def shortfalls(result: Result) -> list[float]:
        best = {metric: float(metric.better == "higher") for metric in rated}
        return [metric.gain(result.scores.get(metric.score, top), top) for metric, top in best.items()]

    return [
        (result, ", ".join(m.name for m, short in zip(rated, shortfalls(result), strict=True) if short > 0))
        for result in sorted(results, key=shortfalls, reverse=True)
        if any(shortfalls(result))
    ]
