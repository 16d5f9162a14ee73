"""`citewell bench speed`."""

import os
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from citewell import Client
from citewell.settings import load_settings
from cli import groups
from cli.benchmarking import chosen_cases, locate
from cli.evaluating import print_table
from cli.options import JsonOption
from cli.output import err, print_json
from evals.reports.blocks import Table, formatted

if TYPE_CHECKING:
    from evals.speed.bench import Bench, Part

QUERIES = 200


class Only(StrEnum):
    INGEST = "ingest"
    BULK = "bulk"
    SEARCH = "search"
    CLIENTS = "clients"
    NARROWED = "narrowed"
    MEMORY = "memory"
    GPU = "gpu"
    CONTENTION = "contention"
    LOADING = "loading"
    FAIRNESS = "fairness"
    ANSWERS = "answers"
    MODELS = "models"


class Peer(StrEnum):
    LANCEDB = "LanceDB"
    LLAMA_INDEX = "LlamaIndex"


def speed(
    source: Annotated[
        str, typer.Argument(metavar="DIR", help="Text and queries: a BEIR-layout folder or a BEIR set.")
    ] = "scifact",
    only: Annotated[list[Only] | None, typer.Option(help="Run just this part. It can be repeated.")] = None,
    chunks: Annotated[int, typer.Option(min=100, help="The size of the collection searched.")] = 100_000,
    long: Annotated[int, typer.Option(min=1, help="How many long documents to upload.")] = 5,
    small: Annotated[int, typer.Option(min=1, help="How many small documents to upload.")] = 10_000,
    seconds: Annotated[float, typer.Option(min=0.1, help="How long `fairness` times each thing.")] = 10,
    peer: Annotated[bool, typer.Option("--peer", help="Search with LanceDB and LlamaIndex too.")] = False,
    against: Annotated[
        Peer | None, typer.Option(case_sensitive=False, help="Search with just this one of the peers too.")
    ] = None,
    home: Annotated[
        Path | None, typer.Option(help="Keep the benchmark's stack here, so that a later run loads nothing.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Time ingest, search and answers beside their baselines, on a stack apart from yours."""
    from evals.retrieval import peers
    from evals.speed import answers, contention, fairness, gpu, memory, searches, uploads

    others = peers.versions(Peer if peer else [against] if against else [])
    parts = {
        Only.INGEST: partial(uploads.long_documents, count=long),
        Only.BULK: partial(uploads.small_documents, count=small),
        Only.SEARCH: partial(searches.alone, size=chunks, peers=others),
        Only.CLIENTS: partial(searches.crowded, size=chunks, peers=others),
        Only.NARROWED: partial(searches.narrowed, size=chunks, peers=others),
        Only.MEMORY: partial(memory.of_indexes, size=chunks),
        Only.GPU: partial(gpu.against_cpu, size=chunks),
        Only.CONTENTION: partial(contention.elsewhere, size=chunks, documents=small),
        Only.LOADING: partial(contention.while_loading, size=chunks, documents=small),
        Only.FAIRNESS: partial(fairness.under_load, seconds=seconds),
        Only.ANSWERS: partial(answers.whole),
        Only.MODELS: partial(answers.models),
    }
    measured = {}
    with _open_bench(locate(source), home) as bench:
        for name in only or Only:
            bench.say(f"Measuring {name}.")
            measured[name] = parts[name](bench)
            if not as_json:
                print_table(_table(measured[name]))
    if as_json:
        print_json({"cores": os.cpu_count(), "peers": others, "parts": measured})


@contextmanager
def _open_bench(folder: Path, home: Path | None) -> Iterator["Bench"]:
    from citewell.store.database import Database
    from cli.stack.scratch import scratch_stack
    from evals.retrieval.judged import read_corpus
    from evals.speed.bench import Bench
    from evals.speed.mixing import READERS

    corpus, cases = list(read_corpus(folder)), chosen_cases(folder, "test", QUERIES)
    with (
        scratch_stack(load_settings(), home) as stack,
        closing(Database(stack.running.database_url)) as database,
        Client(stack.running.url, stack.running.key) as admin,
    ):
        key = admin.create_user(f"reader-{uuid.uuid4().hex}", groups=[READERS]).key
        with Client(admin.url, key) as reader:
            yield Bench(
                settings=stack.settings,
                database_url=stack.running.database_url,
                database=database,
                admin=admin,
                reader=reader,
                reader_key=key,
                api=partial(stack.process, "api"),
                corpus=corpus,
                queries=[case.question for case in cases],
                say=partial(err.print, style="dim"),
            )


def _table(part: "Part") -> Table:
    rows = [[figure.name, str(figure)] for figure in part.figures]
    rows += [[f"  step: {name}", formatted(seconds, "seconds")] for name, seconds in part.stages.items()]
    return Table(part.title, ["", "measured"], rows, part.note)


def register(app: typer.Typer) -> None:
    groups.bench.command()(speed)
