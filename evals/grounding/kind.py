"""Grounding as a kind of eval: its options, and how one run's arms are put together."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, fields, replace
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from citewell.errors import Invalid, TooLarge
from citewell.records.collection_settings import DEFAULT_LLM, CollectionSettings
from citewell.records.runs import Result, Run
from citewell.records.suites import Case
from citewell.settings import Settings
from citewell.settings.evals import JUDGE
from citewell.store import collection_settings
from evals.grounding import breakdown, gathering
from evals.grounding.arms import Alone, Asking
from evals.grounding.judging import Judge, load_judge
from evals.grounding.outcomes import outcome
from evals.grounding.scores import METRICS, score_evidence, score_outcome, score_text
from evals.kind import Kind, Measured, Setting
from evals.reports.blocks import Table
from serving.llm import LLM

Arm = Literal["pipeline", "model", "agent"]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    arms: list[Arm] | None = Field(default=None, min_length=1, max_length=3)
    """The first is gated. By default the pipeline and, where there is an LLM, the model alone."""
    judge: str | None = Field(default=None, pattern=JUDGE, max_length=512)
    """By default, CITEWELL_EVAL_JUDGE."""
    strict: bool = False
    """Ask with the checker's strict threshold."""
    recent: int = Field(default=0, ge=0, le=1000)
    """Also ask this many of the latest real questions."""
    rated: bool = False
    """Also ask the questions whose answers were rated."""
    drafted: int = Field(default=0, ge=0, le=200)
    """Also ask this many questions that the LLM drafts from the documents."""


@dataclass(frozen=True)
class Grounding:
    setting: Setting
    options: Options
    llm: LLM | None
    ways: dict[str, Asking | Alone]
    judge: str

    @property
    def arms(self) -> Sequence[str]:
        return list(self.ways)

    def prepare(self) -> Sequence[str]:
        gathering.gather(self.setting, recent=self.options.recent, rated=self.options.rated)
        wanted = self.options.drafted
        drafted = gathering.draft(self.setting, self.llm, wanted)
        notices = [f"{drafted} cases are model-labelled: an LLM wrote them."] if drafted else []
        if drafted < wanted:
            cause = "no more passages gave a usable one" if self.llm else "drafting needs an LLM"
            notices.append(f"Only {drafted} of {wanted} questions were drafted: {cause}.")
        if self.llm is None and not self.setting.trial:
            notices.append(
                "With no LLM there is no model to ask alone, and drafts are quotes of the sources."
            )
        return notices

    def measure(self, case: Case, arm: str) -> Measured:
        try:
            measured = self.ways[arm].measure(case)
        except (Invalid, TooLarge) as error:
            # One question that is too long must not cost the run.
            scores = self.unanswered(case, arm) | {"refused": 1}
            return Measured(scores=scores, detail={"text": f"Refused: {error.message}", "status": "refused"})
        provenance = {**measured.provenance, "judge": self.judge}
        return replace(measured, scores={**measured.scores, "refused": 0}, provenance=provenance)

    def unanswered(self, case: Case, arm: str) -> dict[str, float]:
        """It counts as declined, though never as rightly so."""
        text = None if case.expect in ("answer", None) else ""
        scores = score_text(case, text) | score_outcome(outcome(case, text))
        return scores if isinstance(self.ways[arm], Alone) else scores | score_evidence(case, (), ())


@contextmanager
def open_grounding(setting: Setting) -> Iterator[Grounding]:
    settings, client, collection = _with_its_llm(setting), setting.client, setting.suite.collection
    options = Options.model_validate(setting.suite.options)
    arms = options.arms or (["pipeline", "model"] if settings.llm_url else ["pipeline"])
    named = options.judge or settings.eval_judge
    if settings.llm_url is None and (set(arms) != {"pipeline"} or named.startswith("llm")):
        raise Invalid(
            "The arms `model` and `agent` and the judge `llm` need the collection's LLM on the worker: "
            "CITEWELL_LLM_URL, or the one of CITEWELL_LLMS that its settings name."
        )
    with ExitStack() as stack:
        llm = stack.enter_context(closing(LLM(settings))) if settings.llm_url else None
        judge = stack.enter_context(load_judge(named, client, settings))
        ways: dict[str, Asking | Alone] = {}
        for arm in arms:
            if llm and arm == "model":
                ways[arm] = Alone(client, collection, judge, llm, settings, user=f"user:{setting.caller.id}")
            else:
                ways[arm] = Asking(
                    client, collection, judge, {"strict": options.strict, "agent": arm == "agent"}
                )
        if setting.trial:
            ways = {**_trial_ways(setting, judge, strict=options.strict, agent=arms[0] == "agent")}
        yield Grounding(setting, options, llm, ways, judge.checker.name if judge.checker else named)


def _with_its_llm(setting: Setting) -> Settings:
    """A run sends the collection's text, to draft or to judge, only to the LLM that its settings name."""
    settings, name = setting.settings, setting.suite.collection
    own = collection_settings.read(setting.database, setting.caller, [name]).get(name)
    llm = own and (own.llm or DEFAULT_LLM)
    return (
        settings.with_llm(llm)
        if llm and llm in settings.llm_names
        else settings.model_copy(update={"llm_url": None})
    )


def _trial_ways(setting: Setting, judge: Judge, *, strict: bool, agent: bool) -> dict[str, Asking]:
    """Each is asked as the suite's gated arm is, except that a variant's own strictness goes first."""
    own = {
        each.name for each in (setting.trial.variants if setting.trial else ()) if "strict" in each.settings
    }
    return {
        arm: Asking(
            setting.client,
            setting.suite.collection,
            judge,
            {"strict": strict and arm not in own, "agent": agent},
            trial,
        )
        for arm, trial in setting.trial_arms.items()
    }


def sections(run: Run, results: Sequence[Result]) -> list[Table]:
    return [breakdown.table("Kind", breakdown.by_kind([each for each in results if each.arm == run.arms[0]]))]


KIND = Kind(
    metrics=METRICS,
    options=Options,
    passing=("arms", "judge", "strict"),
    settings=[field.name for field in fields(CollectionSettings)],
    open=open_grounding,
    sections=sections,
)
