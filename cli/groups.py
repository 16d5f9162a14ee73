"""The groups of commands that several modules add to."""

import typer

bench = typer.Typer(name="bench", help="Measure retrieval quality and speed.", no_args_is_help=True)
evaluate = typer.Typer(name="eval", help="Measure how well answers are grounded.", no_args_is_help=True)
