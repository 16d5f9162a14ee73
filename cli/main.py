"""The `citewell` command. It exits with 0 when done, 1 on failure and 2 on wrong usage."""

import sys

import typer

from citewell.discovery import modules_of
from citewell.errors import CitewellError
from cli import commands, groups
from cli.output import complain


def create_app() -> typer.Typer:
    app = typer.Typer(
        name="citewell",
        help="Answers from your documents, every sentence checked against the span it cites.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module in modules_of(commands):
        module.register(app)
    app.add_typer(groups.bench)
    app.add_typer(groups.evaluate)
    return app


def main() -> None:
    try:
        create_app()(prog_name="citewell")
    except CitewellError as error:
        complain(error.message)
        sys.exit(1)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)
