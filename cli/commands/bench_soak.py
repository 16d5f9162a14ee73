"""`citewell bench soak`: does anything get lost or doubled while the stack is killed again and again?"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from citewell.settings import load_settings
from cli.groups import bench
from cli.options import JsonOption
from cli.output import complain, err, out, print_json


def register(app: typer.Typer) -> None:
    bench.command("soak")(bench_soak)


def bench_soak(
    documents: Annotated[int, typer.Option(min=1, help="How many documents to upload.")] = 1000,
    kills: Annotated[int, typer.Option(min=1, help="How often to send SIGKILL.")] = 50,
    seed: Annotated[int, typer.Option(help="Fixes the files and the order of the kills.")] = 0,
    keep: Annotated[
        Path | None, typer.Option(help="A new folder in which to keep the stack's data and logs.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Upload and ask on a stack of its own while killing it. Fails unless each upload ends once, rightly."""
    from cli.stack.scratch import scratch_settings
    from cli.stack.victim import Victim
    from evals.soak.rounds import soak

    if keep and keep.exists():
        raise typer.BadParameter(f"{keep} exists already.", param_hint="--keep")
    settings = load_settings().model_copy(update={"llm_url": None})
    with scratch_settings(settings, keep) as apart, Victim(apart) as victim:
        result = soak(victim, documents, kills, seed, err.print)
    if as_json:
        print_json(result)
    else:
        out.print(
            f"Uploads: {result.uploads:,}, leaving {result.ready:,} documents ready "
            f"and {result.failed:,} failed.\n"
            f"Kills: {_listed(result.kills)}; {result.kills_in_mid_ingest} in mid-ingest, "
            f"{result.kills_in_mid_question} in mid-question.\n"
            f"Questions: {_listed(result.questions)}.\n"
            f"Waits: {result.seconds_to_finish:.0f} s after the last recovery; "
            f"{result.longest_wait_seconds:.0f} s for the slowest upload.\n"
            f"Problems: {len(result.problems)}."
        )
    for problem in result.problems:
        complain(problem)
    if result.problems:
        raise typer.Exit(1)


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())
