"""How the commands that run a suite take `--try`, and keep a passing option from changing the suite."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Annotated, Any

import typer

from citewell import CollectionSettings
from citewell.records.suites import Suite
from cli.output import err, plain
from cli.reindexing import model_named

TryOption = Annotated[
    list[str] | None,
    typer.Option(
        "--try",
        metavar="SETTING=VALUE,...",
        help="Compare a variant, such as rerank=true, llm=NAME or model=NAME, with the collection as it is. "
        "Repeat it for several.",
    ),
]
SaveOption = Annotated[
    bool, typer.Option("--save", help="Keep how the cases are asked for later runs, the nightly ones too.")
]

_KEYS = ("name", "model", *(field.name for field in fields(CollectionSettings)))
# Instructions may hold commas, so only one that comes before `WORD=` begins another setting.
_BETWEEN = re.compile(r",\s*(?=\w+=)")


def read_variants(specs: Sequence[str] | None, *, changes_suite: bool) -> list[dict[str, Any]]:
    """The variants as the route takes them. It reads "true" and "4" as a setting needs."""
    if specs and changes_suite:
        raise typer.BadParameter(
            "a trial changes no suite, so it takes no --require, --pin, --nightly or --save.",
            param_hint="--try",
        )
    return [_variant(spec) for spec in specs or ()]


def _variant(spec: str) -> dict[str, Any]:
    given: dict[str, str | None] = {}
    for key, equals, value in (pair.partition("=") for pair in _BETWEEN.split(spec.strip())):
        if not equals or key not in _KEYS or key in given:
            message = f"write it like mode=keyword,rerank=true, with each of {', '.join(_KEYS)} at most once."
            raise typer.BadParameter(message, param_hint="--try")
        given[key] = None if value.strip() in ("", "default") and key != "model" else value.strip()
    return {
        "name": given.pop("name", None),
        "model": model_named(given.pop("model", None)),
        "settings": given,
    }


def for_one_run(before: Suite | None, options: Mapping[str, Any], *, save: bool) -> dict[str, Any]:
    """Those of the options that differ from a stored suite's, and so hold for this run alone."""
    if before is None or save:
        return {}
    once = {
        name: value
        for name, value in options.items()
        if (value or None) != (before.options.get(name) or None)
    }
    if once:
        told = f"For this run only: {', '.join(once)}. Add --save to change the suite {before.name}."
        err.print(plain(told, "yellow"), soft_wrap=True)
    return once
