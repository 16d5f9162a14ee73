"""What the commands that run a suite share: the gate's options, waiting, and showing the outcome."""

import shlex
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import time as clock
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table as RichTable
from rich.text import Text

from citewell import NotFound
from citewell.records.runs import Pair, Run
from citewell.records.suites import Suite
from cli.ingesting import LINE_SECONDS
from cli.output import err, out, plain, print_json
from evals.remote import Evals
from evals.reports import tables
from evals.reports.blocks import Cell, Table

POLL_SECONDS = 0.5
WORSE_SHOWN = 10

SuiteOption = Annotated[str | None, typer.Option("--suite", help="The name to store the suite under.")]
RequireOption = Annotated[
    list[str] | None,
    typer.Option("--require", metavar="METRIC=VALUE", help="Fail if the metric is worse than this."),
]
PinOption = Annotated[bool, typer.Option("--pin", help="Make this run the baseline of later ones.")]
NightlyOption = Annotated[
    str | None, typer.Option("--nightly", metavar="HH:MM", help="Also run it daily at this time, or `off`.")
]
TimezoneOption = Annotated[
    str | None, typer.Option("--timezone", help="The IANA time zone of --nightly. At first, UTC.")
]
HtmlOption = Annotated[Path | None, typer.Option("--html", dir_okay=False, help="Write an HTML report.")]
JunitOption = Annotated[Path | None, typer.Option("--junit", dir_okay=False, help="Write JUnit XML.")]


@dataclass(frozen=True)
class Outputs:
    as_json: bool = False
    html: Path | None = None
    junit: Path | None = None

    def __post_init__(self) -> None:
        for path, option in ((self.html, "--html"), (self.junit, "--junit")):
            if path and not path.parent.is_dir():
                raise typer.BadParameter(f"there is no folder {path.parent}.", param_hint=option)


def gate_fields(require: Sequence[str] | None, nightly: str | None, timezone: str | None) -> dict[str, Any]:
    """The suite's fields that these options set. One that was not given keeps its stored value."""
    fields: dict[str, Any] = {}
    if timezone and nightly is None:
        raise typer.BadParameter("it needs --nightly.", param_hint="--timezone")
    try:
        if require:
            fields["thresholds"] = {name: float(value) for name, value in (r.split("=") for r in require)}
    except ValueError:
        raise typer.BadParameter("write it like correct=0.8.", param_hint="--require") from None
    try:
        if nightly is not None:
            at = None if nightly == "off" else clock.fromisoformat(nightly.zfill(5 if ":" in nightly else 2))
            fields["nightly"] = at and {"hour": at.hour, "minute": at.minute, "timezone": timezone}
    except ValueError:
        raise typer.BadParameter("write it like 02:30, or `off`.", param_hint="--nightly") from None
    return fields


def name_ignored(columns: Sequence[str]) -> None:
    if columns:
        err.print(plain(f"Columns that were not read: {', '.join(columns)}.", "yellow"), soft_wrap=True)


def follow(verb: str, poll: Callable[[], tuple[int, int] | None]) -> None:
    """Show progress for as long as `poll` gives (done, total)."""
    columns = TextColumn(verb), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as progress:
        task, last_line = progress.add_task("", total=None), time.monotonic()
        while (state := poll()) is not None:
            progress.update(task, completed=state[0], total=state[1] or None)
            if progress.disable and time.monotonic() - last_line > LINE_SECONDS:
                last_line = time.monotonic()
                err.print(f"{verb}: {state[0]} of {state[1]}")
            time.sleep(POLL_SECONDS)


def run_to_end(evals: Evals, suite: Suite, *, pin: bool = False, **trial: Any) -> Run:
    """Start a run or a `trial`, or rejoin the one that an interrupted command left, and wait for it."""
    run, told = evals.start(suite.id, **trial), set[str]()

    def poll() -> tuple[int, int] | None:
        now = evals.run(run.id)
        for notice in () if now.finished_at else set(now.notices) - told:
            told.add(notice)
            err.print(plain(notice, "dim"))
        return None if now.finished_at else (now.done, now.total)

    def embedded() -> tuple[int, int] | None:
        left = evals.embedding(run)
        return (int(100 * min(each.progress for each in left)), 100) if left else None

    follow("Embedding", embedded)
    follow("Running", poll)
    run = evals.run(run.id)
    if pin and run.status == "done":
        evals.pin(run)
    return run


def present(evals: Evals, run: Run, outputs: Outputs, **more_json: object) -> None:
    """Write the files, print the tables or the JSON, and exit with 1 unless the run passed."""
    write_reports(evals, run, outputs)
    if outputs.as_json:
        print_json(as_json(evals, run) | more_json)
    else:
        print_run(evals, run)
    exit_if_failed([run])


def write_reports(evals: Evals, run: Run, outputs: Outputs, part: str = "") -> None:
    """The name of a `part` of a set goes into the files' names."""
    for path, name in ((outputs.html, "report.html"), (outputs.junit, "junit.xml")):
        if path:
            (path.with_stem(f"{path.stem}-{part}") if part else path).write_bytes(evals.report(run.id, name))


def as_json(evals: Evals, run: Run) -> dict[str, object]:
    figures: dict[str, dict[str, float]] = {}
    for figure in run.verdict.figures if run.verdict else ():
        figures.setdefault(figure.arm, {})[figure.metric] = figure.value
    return {
        "passed": run.verdict and run.verdict.passed,
        "metrics": figures,
        "run": run,
        "worse": _worse(evals, run),
        "results": evals.results(run.id),
    }


def exit_if_failed(runs: Sequence[Run]) -> None:
    failed = [(run, reason) for run in runs if run.verdict for reason in run.verdict.failures.values()]
    for run, reason in failed:
        where = f" on {run.collection}" if runs[1:] else ""
        err.print(plain(f"Failed{where}: {reason}", "red"), soft_wrap=True)
    if failed:
        raise typer.Exit(1)


def print_table(table: Table) -> None:
    shown = RichTable(
        title=plain(table.title, "bold"),
        caption=plain(table.note) if table.note else None,
        title_justify="left",
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
    )
    for column in table.columns:
        shown.add_column(plain(column), overflow="fold")
    for row in table.rows:
        shown.add_row(*(_cell(cell) if isinstance(cell, Cell) else plain(cell) for cell in row))
    out.print(shown)
    out.print()


def _cell(cell: Cell) -> Text:
    style = {"": "", "good": "green", "bad": "red"}[cell.tone]
    return Text.assemble(plain(cell.text, style), plain(cell.note and f" ({cell.note})", "dim"))


def _worse(evals: Evals, run: Run) -> list[Pair]:
    if run.verdict and run.verdict.baseline_id:
        with suppress(NotFound):
            pairs = evals.side_by_side(run.verdict.baseline_id, run.id).pairs
            return [pair for pair in pairs if pair.worse and pair.after.arm == run.arms[0]]
    return []


def print_run(evals: Evals, run: Run) -> None:
    if run.verdict and run.verdict.figures:
        for table in [*tables.summary(run, run.verdict), tables.worse_cases(_worse(evals, run), WORSE_SHOWN)]:
            if table.rows:
                print_table(table)
    for notice in run.notices:
        out.print(plain(notice, "yellow"))
    state = (
        run.status if run.verdict is None or run.variants else "passed" if run.verdict.passed else "failed"
    )
    noun = "Trial" if run.trigger == "trial" else "Run"
    out.print(plain(f"{noun} {run.id} of {run.suite} on {run.collection}: {state}."), soft_wrap=True)
    for best in run.verdict.judgements[:1] if run.verdict and not run.applied else ():
        variant = shlex.quote(best.variant) if best.outcome == "better" else "VARIANT"
        lead = (
            "To apply the best"
            if best.outcome == "better"
            else "None is clearly better. To apply one all the same"
        )
        out.print(plain(f"{lead}: citewell eval apply {run.id} {variant}"), soft_wrap=True)
