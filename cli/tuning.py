"""Following a collection's tuning, and saying how it went."""

from collections.abc import Sequence

from citewell import Client
from citewell.errors import CitewellError
from citewell.records.suites import Case
from citewell.records.tuning import Tuning
from cli.evaluating import follow

_OUTCOMES = {
    "idle": "It has never been tuned.",
    "running": "It is being tuned: {progress:.0%} done.",
    "applied": "The last tuning was applied.",
    "on_trial": (
        "The last tuning is on trial. `citewell reindex -c {collection} --adopt {generation}` switches to it."
    ),
    "no_gain": "The last tuning found no gain.",
    "failed": "The last tuning failed.",
}


def judged(cases: Sequence[Case]) -> list[tuple[str, list[str]]]:
    return [(case.question, [gold.document for gold in case.evidence if gold.grade > 0]) for case in cases]


def wait_for_tuning(client: Client, started: Tuning) -> Tuning:
    state = started

    def poll() -> tuple[int, int] | None:
        nonlocal state
        state = client.tuning(started.collection)
        return (int(100 * state.progress), 100) if state.status == "running" else None

    follow("Tuning", poll)
    if state.error:
        raise CitewellError(state.error.message, code=state.error.code)
    return state


def described(state: Tuning) -> str:
    model = "a tuned" if state.serving else "an untuned"
    lines = [
        f"{state.collection} is searched with {model} model. {_OUTCOMES[state.status].format(**vars(state))}"
    ]
    if counts := state.learned_from:
        lines.append(
            f"Passages: {counts.passages:,}. Judged queries: {counts.judged:,}. "
            f"Shared ratings: {counts.rated:,}."
        )
        if counts.left_out:
            lines.append(f"Left out, as their documents are missing or restricted: {counts.left_out:,}.")
    if score := state.score:
        lines.append(
            f"nDCG@10 on {score.queries:,} held-out {score.labels} queries: {score.before:.3f} before, "
            f"{score.after:.3f} after (a gain of {score.low:+.3f} to {score.high:+.3f}, "
            f"p = {score.p_value:.3f})."
        )
    lines += filter(None, [state.reason, state.error.message if state.error else None])
    return "\n".join(lines)
