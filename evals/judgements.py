"""Says of each variant in a trial whether it did better than the collection as it is, and at what cost."""

from collections.abc import Sequence

from citewell.records.runs import CURRENT, Change, Cost, Judgement, Verdict
from evals.gate import SIGNIFICANCE
from evals.kind import Metric
from evals.reports.blocks import formatted


def judge(metrics: Sequence[Metric], names: Sequence[str], verdict: Verdict) -> tuple[Judgement, ...]:
    """The best first. The more variants are tried, the smaller a p a gain needs, or one would win by luck."""
    judgements = [_judgement(metrics, name, verdict, SIGNIFICANCE / len(names)) for name in names]
    order = ["better", "mixed", "unclear", "worse"]
    return tuple(sorted(judgements, key=lambda each: (order.index(each.outcome), -each.gain)))


def _judgement(metrics: Sequence[Metric], name: str, verdict: Verdict, level: float) -> Judgement:
    by_name = {metric.name: metric for metric in metrics}
    changes = [change for change in verdict.contrasts if change.arm == name]

    def gain(change: Change) -> float:
        return by_name[change.metric].gain(change.before, change.after)

    gains = [change for change in changes if gain(change) > 0 and change.p_value < level]
    losses = [change for change in changes if change.regressed]
    # Only the chief metric can win: among a dozen, some other would often gain by chance.
    chief = changes[0] if changes else None
    summary = _summary(chief, level) if chief else "No case was measured in both arms."
    for word, moved in (("Better", gains), ("Worse", losses)):
        if others := [change.label for change in moved if change is not chief]:
            summary += f" {word} on: {'; '.join(others)}."
    wins = chief in gains
    return Judgement(
        variant=name,
        outcome="mixed" if gains and losses else "worse" if losses else "better" if wins else "unclear",
        gain=gain(chief) if chief else 0.0,
        summary=summary,
        costs=_costs(metrics, name, verdict),
    )


def _summary(chief: Change, level: float) -> str:
    before, after = formatted(chief.before, chief.unit), formatted(chief.after, chief.unit)
    if not (chief.better or chief.worse):
        return f"{chief.label}: {after}, and the same in each of {chief.cases} cases."
    return (
        f"{chief.label}: {before} to {after}, better in {chief.better} and worse in {chief.worse} of "
        f"{chief.cases} cases (p = {chief.p_value:.3f}, and a gain needs less than {level:.3g})."
    )


def _costs(metrics: Sequence[Metric], name: str, verdict: Verdict) -> tuple[Cost, ...]:
    """An arm that asks no LLM has no figure for tokens, and spends none."""
    values = {(figure.arm, figure.metric): figure.value for figure in verdict.figures}
    sides = ((m, values.get((CURRENT, m.name), 0.0), values.get((name, m.name), 0.0)) for m in metrics)
    return tuple(
        Cost(metric=metric.name, label=metric.label, unit=metric.unit, before=before, after=after)
        for metric, before, after in sides
        if metric.is_cost and (before or after)
    )
