"""The soak: uploads and questions flow, a process is killed, the stack recovers, and so on."""

import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

from evals.soak import witness
from evals.soak.ledger import RETRY_SECONDS, Ledger, Server
from evals.soak.papers import Change, Paper, script

# Each ten kills are these, shuffled. The worker holds the most that could be lost.
TARGETS = ("worker",) * 3 + ("api", "postgres") * 2 + ("valkey", "beat", "stack")
MOST_SECONDS_TO_FINISH = 120


class Killable(Server, Protocol):
    def kill(self, target: str) -> None: ...

    def recover(self, target: str) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Soak:
    """`seconds_to_finish` runs from the last recovery, and `longest_wait_seconds` from an upload."""

    seed: int
    documents: int
    uploads: int
    ready: int
    failed: int
    kills: dict[str, int]
    kills_in_mid_ingest: int
    kills_in_mid_question: int
    questions: dict[str, int]
    seconds_to_finish: float
    longest_wait_seconds: float
    problems: list[str]


def soak(stack: Killable, documents: int, kills: int, seed: int, say: Callable[[str], None]) -> Soak:
    """The seed fixes the files and the order of the kills. The instant at which each lands varies."""
    chance = random.Random(seed)
    changes = script(documents, chance)
    targets = [target for _ in range(kills) for target in chance.sample(TARGETS, len(TARGETS))][:kills]
    edges = [len(changes) * at // kills for at in range(kills + 1)]
    witness.install(stack.database_url())
    ledger = Ledger(stack, "soak")
    in_ingest = in_question = 0
    # Not waited for on the way out: after a failure its threads end only once the stack has stopped.
    pool = ThreadPoolExecutor(2)
    for number, (target, (first, last)) in enumerate(zip(targets, pairwise(edges), strict=True), 1):
        unfinished, asking = _round(stack, ledger, pool, target, changes[first:last], chance)
        in_ingest, in_question = in_ingest + bool(unfinished), in_question + asking
        say(f"Kill {number} of {kills}: {target}, with {unfinished} uploads unfinished.")
    pool.shutdown()
    recovered = time.monotonic()
    while ledger.unfinished() and time.monotonic() - recovered < MOST_SECONDS_TO_FINISH:
        time.sleep(RETRY_SECONDS)
    seconds = time.monotonic() - recovered
    say("Checking every document.")
    problems = ledger.problems()
    counts = stack.client().collection(ledger.collection).counts
    return Soak(
        seed=seed,
        documents=documents,
        uploads=ledger.uploads,
        ready=counts.ready,
        failed=counts.failed,
        kills=dict(Counter(targets).most_common()),
        kills_in_mid_ingest=in_ingest,
        kills_in_mid_question=in_question,
        questions=dict(ledger.questions),
        seconds_to_finish=round(seconds, 1),
        longest_wait_seconds=round(witness.longest_wait(stack.database_url()), 1),
        problems=problems,
    )


def _round(
    stack: Killable,
    ledger: Ledger,
    pool: Executor,
    target: str,
    changes: Sequence[Change],
    chance: random.Random,
) -> tuple[int, bool]:
    """Returns how many uploads were unfinished at the kill, and whether a question was being answered."""
    half = len(changes) // 2
    _await_an_ending(stack, ledger, changes[:half])
    papers = [change for change in changes if isinstance(change, Paper)]
    asking = pool.submit(ledger.ask, chance.choice(papers).question if papers else "Who repairs the roof?")
    changing = pool.submit(ledger.make, changes[half:])
    time.sleep(chance.uniform(0, 0.3))
    caught = ledger.unfinished(), not asking.done()
    stack.kill(target)
    stack.recover(target)
    asking.result()
    changing.result()
    return caught


def _await_an_ending(stack: Killable, ledger: Ledger, changes: Sequence[Change]) -> None:
    """Make the changes and see the worker at work, so that no kill finds it still starting."""
    before = witness.endings(stack.database_url()).total()
    ledger.make(changes)
    deadline = time.monotonic() + MOST_SECONDS_TO_FINISH
    while ledger.unfinished() and witness.endings(stack.database_url()).total() == before:
        if time.monotonic() > deadline:
            ledger.notice(f"No upload ended within {MOST_SECONDS_TO_FINISH} s of a recovery.")
            return
        time.sleep(RETRY_SECONDS)
