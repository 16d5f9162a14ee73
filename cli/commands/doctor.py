"""`citewell doctor`: what is installed, reachable and wrong."""

import typer
from rich.table import Column, Table

from cli.options import JsonOption
from cli.output import out, plain, print_json

COLOURS = {"ok": "green", "warning": "yellow", "error": "bold red"}


def register(app: typer.Typer) -> None:
    app.command()(doctor)


def doctor(as_json: JsonOption = False) -> None:
    """Say what is installed, reachable and wrong, changing nothing. Exits with 1 on any error."""
    from cli.stack.diagnosis import diagnose

    checks = list(diagnose())
    healthy = all(check.status != "error" for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": checks})
    else:
        table = Table.grid(Column(), Column(), Column(overflow="fold"), padding=(0, 2))
        for check in checks:
            table.add_row(plain(check.status, COLOURS[check.status]), check.name, plain(check.detail))
        out.print(table)
    raise typer.Exit(0 if healthy else 1)
