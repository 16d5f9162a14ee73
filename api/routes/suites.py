"""Routes for suites of cases."""

from collections import Counter
from dataclasses import replace
from typing import Annotated, Any, Literal
from zoneinfo import available_timezones

from fastapi import APIRouter, Path
from pydantic import Field, FiniteFloat, ValidationError, field_validator

from api.dependencies import App, Reader, Writer
from api.errors import invalid
from api.fields import Body, Metadata, Principals, Text
from api.routes.ask import MAX_TURNS, Turn
from api.services import Services
from citewell.errors import Forbidden, Invalid
from citewell.records.suites import Case, KindName, Origin, Suite, case_id
from citewell.store import cases, runs, suites
from citewell.store.access import Caller
from evals.gate import threshold_target
from evals.grounding.gathering import add_answer
from evals.kind import Metric, kind_of

router = APIRouter(prefix="/api", tags=["evals"])

MAX_CASES = 10_000
MAX_GOLD = 5_000

Passage = Annotated[Text, Field(max_length=4000)]
Words = Annotated[Passage, Field(pattern=r"\S")]
Phrases = Annotated[list[Words], Field(max_length=100)]
CaseId = Annotated[Text, Path(min_length=1, max_length=256)]


class GoldFields(Body):
    document: Passage
    """The document's name."""
    quote: Passage = ""
    page: int | None = Field(default=None, ge=1, le=1_000_000)
    grade: int = Field(default=1, ge=-100, le=100)


class CaseFields(Body):
    id: Annotated[Text, Field(max_length=256)] = ""
    """What runs are paired by; by default, a hash of the question."""
    question: Words
    kind: Annotated[Text, Field(max_length=128)] = ""
    """Reports give the figures of each kind."""
    history: list[Turn] = Field(default=[], max_length=MAX_TURNS)
    """The conversation's earlier turns."""
    expect: Literal["answer", "abstain", "near_miss", "absent"] | None = None
    """By default "answer" if there are `answers`, needles or `evidence`, and otherwise unknown."""
    answers: Phrases = Field(default=[])
    needles: Phrases = Field(default=[])
    all_needles: Phrases = Field(default=[])
    wrong_needles: Phrases = Field(default=[])
    facts: Phrases = Field(default=[])
    secrets: Phrases = Field(default=[])
    evidence: list[GoldFields] = Field(default=[], max_length=MAX_GOLD)
    rejected: Passage = ""
    origin: Origin = "given"
    """Ignored, so that the cases can be sent back as they were listed."""

    def case(self) -> Case:
        case = cases.CASE.validate_python(self.model_dump())
        labelled = self.answers or self.needles or self.all_needles or self.facts or self.evidence
        return replace(
            case,
            origin="given",
            id=case.id or case_id(case.question, case.history),
            expect=case.expect or ("answer" if labelled else None),
        )


class NightlyFields(Body):
    hour: int = Field(ge=0, le=23)
    minute: int = Field(default=0, ge=0, le=59)
    timezone: str | None = Field(default=None, examples=["Europe/Berlin"])
    """Left out, it stays what it was. At first that is UTC."""

    @field_validator("timezone")
    @classmethod
    def _known(cls, name: str | None) -> str | None:
        if name is not None and name not in available_timezones():
            raise ValueError(f"{name[:64]!r} is not an IANA time zone, such as Europe/Berlin")
        return name


class SuiteFields(Body):
    """A field that is left out is kept."""

    kind: KindName = "grounding"
    cases: Annotated[list[CaseFields], Field(max_length=MAX_CASES)] | None = None
    """Replaces the cases that were given this way before, except for any that are hidden from the caller."""
    options: Metadata = Field(default={})
    """How the cases are run; each kind has its own."""
    thresholds: dict[Annotated[Text, Field(max_length=64)], FiniteFloat] = Field(default={}, max_length=100)
    """The worst allowed value of `METRIC` in the first arm, or of `ARM:METRIC`."""
    nightly: NightlyFields | None = None
    readers: Principals | None = None
    """As on a document: null inherits the collection's."""


class AnswerFields(Body):
    answer_id: Text
    correction: Passage = ""
    """What the answer should have said. Without one it is taken as right, unless it was rated down."""


class BaselineFields(Body):
    run_id: Text


@router.put("/collections/{name}/suites/{suite}")
def put_suite(app: App, caller: Writer, name: str, suite: str, fields: SuiteFields) -> Suite:
    """Make or change a suite. Each case is asked with the rights of the key that wrote it."""
    given = None if fields.cases is None else [case.case() for case in fields.cases]
    if repeated := [key for key, count in Counter(case.id for case in given or ()).items() if count > 1]:
        question = next(case.question for case in given or () if case.id == repeated[0])
        raise Invalid(f"The case {repeated[0]!r} ({question[:80]!r}) is given twice.", code="repeated_case")
    changed = fields.model_dump(include=fields.model_fields_set - {"kind", "cases"})
    if "options" in changed:
        changed["options"] = checked_options(app, caller, fields.kind, fields.options)
    _check_thresholds(fields.kind, fields.thresholds)
    return suites.put(app.database, caller, name, suite, kind=fields.kind, fields=changed, given=given)


@router.get("/suites")
def list_suites(app: App, caller: Reader, collection: str | None = None) -> list[Suite]:
    return suites.list_visible(app.database, caller, collection)


@router.get("/suites/{suite_id}")
def get_suite(app: App, caller: Reader, suite_id: str) -> Suite:
    return suites.get(app.database, caller, suite_id)


@router.delete("/suites/{suite_id}", status_code=204)
def delete_suite(app: App, caller: Writer, suite_id: str) -> None:
    """Delete the suite with its cases and runs."""
    suites.delete(app.database, caller, suite_id)


@router.get("/suites/{suite_id}/metrics")
def list_metrics(app: App, caller: Reader, suite_id: str) -> list[Metric]:
    """What its runs measure, and so what a threshold can be put on, the most important first."""
    return list(kind_of(suites.get(app.database, caller, suite_id).kind).metrics)


@router.get("/suites/{suite_id}/cases")
def list_cases(app: App, caller: Reader, suite_id: str) -> list[Case]:
    """The cases whose documents the caller can read, less other people's own questions."""
    return suites.list_cases(app.database, caller, suite_id)


@router.post("/suites/{suite_id}/cases", status_code=201)
def add_case(app: App, caller: Writer, suite_id: str, fields: AnswerFields) -> Case:
    """Make a case of one of the caller's answers. This shows its question to the suite's readers."""
    return add_answer(app.database, caller, suite_id, fields.answer_id, fields.correction.strip())


@router.post("/collections/{name}/suites/{suite}/cases", status_code=201)
def add_case_by_name(app: App, caller: Writer, name: str, suite: str, fields: AnswerFields) -> Case:
    """The same, for a suite that need not exist yet. If the case is refused, none is made."""
    return add_answer(app.database, caller, (name, suite), fields.answer_id, fields.correction.strip())


@router.put("/suites/{suite_id}/cases/{case_id:path}")
def put_case(app: App, caller: Writer, suite_id: str, case_id: CaseId, fields: CaseFields) -> Case:
    """Write one case whole, new or edited. Past results keep the case that they measured."""
    return suites.put_case(app.database, caller, suite_id, replace(fields.case(), id=case_id))


@router.delete("/suites/{suite_id}/cases/{case_id:path}", status_code=204)
def remove_case(app: App, caller: Writer, suite_id: str, case_id: str) -> None:
    """Take a case out of the suite. Its past results stay."""
    suites.remove_case(app.database, caller, suite_id, case_id)


@router.post("/suites/{suite_id}/owner")
def take_over(app: App, caller: Writer, suite_id: str) -> Suite:
    """Have the suite run with this key from now on. For an administrator, or the collection's owner."""
    return suites.take_over(app.database, caller, suite_id)


@router.put("/suites/{suite_id}/baseline")
def pin_baseline(app: App, caller: Writer, suite_id: str, fields: BaselineFields) -> Suite:
    """Compare later runs with this one. Until one is pinned, the first run that passes is."""
    return runs.pin(app.database, caller, suite_id, fields.run_id)


def checked_options(app: Services, caller: Caller, kind: KindName, given: dict[str, Any]) -> dict[str, Any]:
    """Every option of the kind, with its default where none is given."""
    try:
        options = kind_of(kind).options.model_validate(given).model_dump(mode="json")
    except ValidationError as error:
        raise invalid(error.errors(), "options: ") from None
    # Naming a model makes a worker download it, or read a folder of its own.
    judge = options.get("judge") or ""
    if ":" in judge and judge != app.settings.eval_judge and not caller.admin:
        raise Forbidden("Only an administrator may name the judge's model.")
    return options


def _check_thresholds(kind: KindName, thresholds: dict[str, float]) -> None:
    metrics = {metric.name: metric for metric in kind_of(kind).metrics}
    for name, limit in thresholds.items():
        metric = metrics.get(threshold_target(name, "")[1])
        if metric is None:
            raise Invalid(f"There is no metric {name!r}. Choose from {', '.join(metrics)}.")
        if metric.unit in ("share", "score") and not 0 <= limit <= 1:
            raise Invalid(f"The threshold on {name} must be from 0 to 1, not {limit:g}.")
