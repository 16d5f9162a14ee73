from concurrent.futures import ThreadPoolExecutor

import pytest

from evals.soak.papers import Deletion, paper
from tests.faults.holding import assert_all_is_well, holding
from tests.local_stack import eventually


@pytest.mark.parametrize("table", ["chunks", "vectors"])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_change_that_arrives_as_a_step_commits_wins(victim, ledger, chance, table, is_deleted):
    change = Deletion("raced.md") if is_deleted else paper("raced.md", chance)
    with ThreadPoolExecutor(1) as pool, holding(victim) as locks:
        locks.hold(table, lambda: ledger.make([paper("raced.md", chance)]))
        changing = pool.submit(ledger.make, [change])
        eventually(lambda: changing.done() or len(locks.awaited()) > 1)
    changing.result()
    assert_all_is_well(ledger)


def test_changes_in_quick_succession_leave_only_the_last(ledger, chance):
    names = [f"contested-{number}.md" for number in range(3)]
    ledger.make(
        Deletion(name) if chance.random() < 0.2 else paper(name, chance)
        for name in chance.choices(names, k=30)
    )
    assert_all_is_well(ledger)
