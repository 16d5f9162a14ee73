"""`citewell eval grounding`."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from citewell import Client, Invalid
from citewell.client import DEFAULT_COLLECTION
from citewell.records.runs import Result, Run
from citewell.records.suites import Case
from citewell.settings import load_settings
from cli import evaluating, groups, trying
from cli.benchmarking import load_files, load_set
from cli.options import JsonOption, open_client
from cli.output import print_json
from cli.shop import attach_shop, prepare_shop
from evals.lookalikes import write_lookalikes
from evals.remote import Evals

if TYPE_CHECKING:
    from evals.grounding.sets import QuestionSet


class Arm(StrEnum):
    pipeline = "pipeline"
    model = "model"
    agent = "agent"


def grounding(
    questions: Annotated[
        Path | None,
        typer.Argument(exists=True, help="JSONL, CSV or XLSX; or a folder that also has the documents."),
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
    shop: Annotated[bool, typer.Option("--shop", help="Use a generated shop, with a live database.")] = False,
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
    tried: trying.TryOption = None,
    save: trying.SaveOption = False,
    require: evaluating.RequireOption = None,
    pin: evaluating.PinOption = False,
    nightly: evaluating.NightlyOption = None,
    timezone: evaluating.TimezoneOption = None,
    html: evaluating.HtmlOption = None,
    junit: evaluating.JunitOption = None,
    answers: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write each answer and its outcome, as JSON Lines.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Ask a set of questions, score the answers, and exit with 1 on a regression or a missed threshold.

    The set is stored as a suite, and an option that is left out keeps its stored value. On a stored suite,
    --strict, --arm and --judge hold for this run alone, unless you give --save, --nightly or --pin.
    """
    if shop:
        questions = prepare_shop(is_alone=not (questions or lookalikes or collection))
    gathers = bool(recent or rated or drafted)
    if (questions and lookalikes) or not (questions or lookalikes or gathers or suite):
        raise typer.BadParameter(
            "give QUESTIONS or --lookalikes, or --recent, --rated, --drafted or --suite."
        )
    if leave_out and not (questions and questions.is_dir() and not collection):
        raise typer.BadParameter("it needs a folder of questions, and no -c.", param_hint="--leave-out")
    if sample and not (questions or lookalikes):
        raise typer.BadParameter("it needs QUESTIONS or --lookalikes.", param_hint="--sample")
    if answers and not answers.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {answers.parent}.", param_hint="--answers")
    outputs = evaluating.Outputs(as_json, html, junit)
    fields = evaluating.gate_fields(require, nightly, timezone)
    save = save or pin or bool(fields.get("nightly"))
    variants = trying.read_variants(tried, changes_suite=save or bool(fields))
    asking = _given(arms=arms, judge=judge, strict=strict)
    options = asking | _given(recent=recent, rated=rated, drafted=drafted)
    if lookalikes:
        questions = load_settings().cache_dir / "sets" / f"lookalikes-{lookalikes}-seed{seed}"
        write_lookalikes(questions, lookalikes, seed)
    found = _read(questions, leave_out, sample, seed) if questions else None
    label = (
        re.sub(r"\W+", "-", questions.resolve().stem)[:60].strip("-") or "set" if questions else "gathered"
    )
    name = suite or (f"{label}-{sample}-seed{seed}" if sample else label)
    with open_client() as client:
        evals, runs = Evals(client), {}
        for part, asked_of, cases in _parts(client, found, collection):
            if shop:
                attach_shop(client, asked_of)
            before = next((each for each in evals.suites(asked_of) if each.name == name), None)
            if not (before or found or gathers):
                raise Invalid(
                    f"There is no suite {name!r} in {asked_of!r}. `citewell eval suites` lists them."
                )
            once = trying.for_one_run(before, asking, save=save)
            kept = (before.options if before else {}) | {k: v for k, v in options.items() if k not in once}
            changed = {} if before and kept == before.options else {"options": kept}
            stored = evals.put_suite(asked_of, name, "grounding", cases, **changed, **fields)
            runs[part] = evaluating.run_to_end(evals, stored, pin=pin, options=once, variants=variants)
        _present(evals, runs, outputs, answers)


def _given(**options: object) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _read(path: Path, leave_out: float, size: int | None, seed: int) -> "QuestionSet":
    from evals.grounding.sets import read_set

    found = read_set(path, load_settings(), leave_out=leave_out, seed=seed)
    evaluating.name_ignored(found.ignored_columns)
    return found.sampled(size, seed) if size else found


def _parts(
    client: Client, found: "QuestionSet | None", collection: str | None
) -> Iterator[tuple[str, str, Sequence[Case] | None]]:
    """Each part's name, the collection to ask once it holds the part's documents, and the cases."""
    from evals.grounding.sets import Corpus, Files

    if found is None or collection:
        yield "", collection or DEFAULT_COLLECTION, found.cases if found else None
        return
    for part in found.parts:
        match part.documents:
            case Corpus(folder, left_out):
                yield part.name, load_set(client, folder, without=left_out), part.cases
            case Files(folder, but):
                yield part.name, load_files(client, folder, but), part.cases
            case None:
                yield part.name, DEFAULT_COLLECTION, part.cases


def _present(evals: Evals, runs: dict[str, Run], outputs: evaluating.Outputs, answers: Path | None) -> None:
    from evals.grounding import breakdown

    results = {part: evals.results(run.id) for part, run in runs.items()}
    gated = {part: [each for each in results[part] if each.arm == runs[part].arms[0]] for part in runs}
    pooled = [each for part in runs for each in gated[part]]
    several = len(runs) > 1
    groups = {"Kind": breakdown.by_kind(pooled), "Collection": gated | {"all": pooled} if several else {}}
    if answers:
        lines = (json.dumps(_line(part, each), ensure_ascii=False) for part in runs for each in results[part])
        answers.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    for part, run in runs.items():
        evaluating.write_reports(evals, run, outputs, part if several else "")
    if outputs.as_json:
        each_run = [evaluating.as_json(evals, run) for run in runs.values()]
        everything = [each for part in runs for each in results[part]]
        arms = dict.fromkeys(each.arm for each in everything)
        together = {
            "passed": all(each["passed"] for each in each_run),
            "metrics": {arm: breakdown.figures([r for r in everything if r.arm == arm]) for arm in arms},
            "runs": each_run,
        }
        split = {
            f"by_{heading.lower()}": {name: breakdown.figures(group) for name, group in grouped.items()}
            for heading, grouped in groups.items()
        }
        print_json((together if several else each_run[0]) | split)
    else:
        for run in runs.values():
            evaluating.print_run(evals, run)
        for heading, grouped in groups.items():
            if grouped:
                evaluating.print_table(breakdown.table(heading, grouped))
    evaluating.exit_if_failed(list(runs.values()))


def _line(part: str, result: Result) -> dict[str, Any]:
    """A result as a person reads it: the outcome, the question and what was expected, then the answer."""
    case = {name: value for name, value in asdict(result.case).items() if value and name != "origin"}
    cited = [
        {"document": span["document_name"], "page": span["page"], "quote": span["quote"]}
        for span in result.detail.get("citations", ())
    ]
    first = {"outcome": result.detail.get("outcome"), "collection": part, "arm": result.arm}
    return first | case | result.detail | {"citations": cited, "scores": result.scores}


def register(app: typer.Typer) -> None:
    groups.evaluate.command()(grounding)
