"""`citewell eval grounding`."""

import re
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from citewell import Invalid
from citewell.client import DEFAULT_COLLECTION
from citewell.settings import load_settings
from cli import evaluating, groups
from cli.benchmarking import load_set
from cli.options import JsonOption, open_client
from evals.lookalikes import write_lookalikes
from evals.remote import Evals

if TYPE_CHECKING:
    from evals.grounding.questions import QuestionSet


class Arm(StrEnum):
    pipeline = "pipeline"
    model = "model"
    agent = "agent"


def grounding(
    questions: Annotated[
        Path | None,
        typer.Argument(exists=True, help="JSONL, CSV or XLSX; or a BEIR-layout folder, with its own corpus."),
    ] = None,
    collection: Annotated[
        str | None,
        typer.Option("--collection", "-c", help="The collection to ask.", show_default=DEFAULT_COLLECTION),
    ] = None,
    suite: evaluating.SuiteOption = None,
    sample: Annotated[int | None, typer.Option(min=1, help="Ask only this many of the questions.")] = None,
    seed: Annotated[int, typer.Option(help="The seed of --sample, --leave-out and --lookalikes.")] = 0,
    leave_out: Annotated[
        float, typer.Option(min=0, max=1, help="Load a folder's corpus without this share of its articles.")
    ] = 0,
    lookalikes: Annotated[
        int | None, typer.Option(min=2, help="Use this many generated contracts that look alike.")
    ] = None,
    recent: Annotated[int | None, typer.Option(min=0, help="Add this many recent real questions.")] = None,
    rated: Annotated[bool | None, typer.Option(help="Add the questions whose answers were rated.")] = None,
    drafted: Annotated[int | None, typer.Option(min=0, help="Add this many that the LLM drafts.")] = None,
    arms: Annotated[
        list[Arm] | None, typer.Option("--arm", help="Who answers; repeat to compare. The first is gated.")
    ] = None,
    judge: Annotated[
        str | None, typer.Option(help="Who judges drafts: gate, or nli, yesno or llm, with :MODEL if wanted.")
    ] = None,
    strict: Annotated[bool | None, typer.Option(help="Ask with the checker's strict threshold.")] = None,
    require: evaluating.RequireOption = None,
    pin: evaluating.PinOption = False,
    nightly: evaluating.NightlyOption = None,
    timezone: evaluating.TimezoneOption = None,
    html: evaluating.HtmlOption = None,
    junit: evaluating.JunitOption = None,
    as_json: JsonOption = False,
) -> None:
    """Ask a set of questions, score the answers, and exit with 1 on a regression or a missed threshold.

    The set is stored as a suite, and an option that is left out keeps the value it had last time.
    """
    gathers = bool(recent or rated or drafted)
    if (questions and lookalikes) or not (questions or lookalikes or gathers or suite):
        raise typer.BadParameter(
            "give QUESTIONS or --lookalikes, or --recent, --rated, --drafted or --suite."
        )
    if leave_out and not (questions and questions.is_dir() and not collection):
        raise typer.BadParameter("it needs a folder of questions, and no -c.", param_hint="--leave-out")
    if sample and not (questions or lookalikes):
        raise typer.BadParameter("it needs QUESTIONS or --lookalikes.", param_hint="--sample")
    outputs = evaluating.Outputs(as_json, html, junit)
    fields = evaluating.gate_fields(require, nightly, timezone)
    given = {
        "arms": arms,
        "judge": judge,
        "strict": strict,
        "recent": recent,
        "rated": rated,
        "drafted": drafted,
    }
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if lookalikes:
        questions = load_settings().cache_dir / "sets" / f"lookalikes-{lookalikes}-seed{seed}"
        write_lookalikes(questions, lookalikes, seed)
    found = _read(questions, leave_out, sample, seed) if questions else None
    label = (
        re.sub(r"\W+", "-", questions.resolve().stem)[:60].strip("-") or "set" if questions else "gathered"
    )
    name = suite or (f"{label}-{sample}-seed{seed}" if sample else label)
    with open_client() as client:
        evals = Evals(client)
        if found and questions and questions.is_dir() and not collection:
            collection = load_set(client, questions, without=found.left_out)
        collection = collection or DEFAULT_COLLECTION
        before = next((each for each in evals.suites(collection) if each.name == name), None)
        if not (before or found or gathers):
            raise Invalid(f"There is no suite {name!r} in {collection!r}. `citewell eval suites` lists them.")
        options = (before.options if before else {}) | options
        cases = found.cases if found else None
        stored = evals.put_suite(collection, name, "grounding", cases, options=options, **fields)
        evaluating.present(evals, evaluating.run_to_end(evals, stored, pin=pin), outputs)


def _read(path: Path, leave_out: float, size: int | None, seed: int) -> "QuestionSet":
    from evals.grounding.questions import read_questions, sample

    found = read_questions(path, load_settings(), leave_out=leave_out, seed=seed)
    return replace(found, cases=sample(found.cases, size, seed)) if size else found


def register(app: typer.Typer) -> None:
    groups.evaluate.command()(grounding)
