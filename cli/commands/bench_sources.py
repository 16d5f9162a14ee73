"""`citewell bench sources`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from citewell import Client
from citewell.settings import load_settings
from cli import groups
from cli.options import JsonOption
from cli.output import err, out, print_json


def sources(
    files: Annotated[
        list[int] | None,
        typer.Option(min=1, help="A size to try. Repeatable.", show_default="1000 and 10000"),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Time a folder source's second pass over unchanged files, on a stack of its own."""
    from cli.stack.scratch import scratch_stack
    from evals.speed.sources import second_pass

    with tempfile.TemporaryDirectory(prefix="citewell-files-") as folder:
        settings = load_settings().model_copy(update={"llm_url": None, "sources_allow": folder})
        with scratch_stack(settings) as stack, Client(stack.running.url, stack.running.key) as client:
            worker, passes = stack.process("worker"), []
            for size in dict.fromkeys(files or (1000, 10_000)):
                passes.append(each := second_pass(client, worker, Path(folder, str(size)), size, err.print))
                (err if as_json else out).print(
                    f"{size:,} files: the first pass took {each.first_seconds:.0f} s. The second took "
                    f"{each.seconds:.1f} s and made {each.new_versions} versions, and the worker peaked at "
                    f"{each.peak_mb:.0f} MB, {each.growth_mb:.1f} MB above its start."
                )
    if as_json:
        print_json(passes)


def register(app: typer.Typer) -> None:
    groups.bench.command()(sources)
