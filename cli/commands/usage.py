"""`citewell usage`."""

import sys
from datetime import datetime
from typing import Annotated

import typer
from rich.table import Column, Table

from citewell import export
from citewell.records.usage import DIMENSIONS, Usage, UsageRow
from cli.options import JsonOption, comma_separated, open_client
from cli.output import out, plain, print_json, print_listing

_DAY = ["%Y-%m-%d"]
_FIGURES = ("questions", "declined", "stopped", "failed", "tokens", "seconds")


def usage(
    by: Annotated[str, typer.Option(help="Any of day,user,collection.")] = "user,collection",
    since: Annotated[
        datetime | None, typer.Option(formats=_DAY, help="The first day, in UTC.", show_default="for 30 days")
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(formats=_DAY, help="The last day.", show_default="today")
    ] = None,
    user: Annotated[str | None, typer.Option(help="Only this user's.")] = None,
    collection: Annotated[str | None, typer.Option("--collection", "-c", help="Only this one's.")] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show questions, declines, tokens and time: your own, or everyone's to an administrator."""
    wanted = set(comma_separated(by))
    if not wanted or wanted.difference(DIMENSIONS):
        raise typer.BadParameter(f"use any of {','.join(DIMENSIONS)}.", param_hint="--by")
    if as_csv and as_json:
        raise typer.BadParameter("it cannot be used with --json.", param_hint="--csv")
    with open_client() as client:
        report = client.usage(
            by=[each for each in DIMENSIONS if each in wanted],
            since=since.date() if since else None,
            until=until.date() if until else None,
            user=user,
            collection=collection,
        )
    if as_json:
        print_json(report)
    elif as_csv:
        sys.stdout.buffer.write(export.usage_csv(report))
    else:
        _show(report)


def _show(report: Usage) -> None:
    def figures(row: UsageRow) -> list[str]:
        return [f"{getattr(row, name):,.0f}" for name in _FIGURES]

    table = Table(*report.by, *(Column(name, justify="right") for name in _FIGURES), box=None, pad_edge=False)
    for row in report.rows:
        table.add_row(*(plain(str(getattr(row, name) or "-")) for name in report.by), *figures(row))
    table.add_row("total", *[""] * (len(report.by) - 1), *figures(report.total), style="bold")
    out.print(f"From {report.since} to {report.until}, in UTC.")
    print_listing(table)
    if report.total.estimated_tokens:
        out.print(f"Of the tokens, {report.total.estimated_tokens:,} are estimated.")
    for budget in report.budgets:
        out.print(plain(f"Today {budget.user} has used {budget.spent:,} of {budget.daily_tokens:,} tokens."))


def register(app: typer.Typer) -> None:
    app.command()(usage)
