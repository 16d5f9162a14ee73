import pytest

from tests.faults.holding import assert_all_is_well, assert_answers, in_the_middle_of_everything
from tests.local_stack import eventually


@pytest.mark.parametrize(
    ("target", "question"),
    [("worker", "answered"), ("api", "interrupted"), ("postgres", None), ("stack", "interrupted")],
)
def test_sigkill_loses_and_doubles_nothing(victim, ledger, chance, target, question):
    with in_the_middle_of_everything(victim, ledger, chance) as finish:
        victim.kill(target)
    victim.recover(target)
    finish()
    assert_all_is_well(ledger)
    assert_answers(ledger, ledger.promises["parsing.pdf"].paper)
    # Postgres's backends outlive it by a moment, in which one may yet store the answer.
    assert question is None or ledger.questions == {question: 1}


def test_index_files_that_a_crash_left_torn_are_rebuilt(victim, ledger, chance):
    with in_the_middle_of_everything(victim, ledger, chance) as finish:
        saved = await_snapshot(victim)
        victim.kill("api")
        for file in saved.rglob("*.*"):
            file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    victim.recover("api")
    finish()
    assert_all_is_well(ledger)
    assert_answers(ledger, ledger.promises["served.txt"].paper)
    assert f"The index of '{ledger.collection}' is unusable" in (victim.home.logs / "api.log").read_text()


def await_snapshot(victim):
    """The index folder of the newest collection, once it holds a snapshot."""
    folders = (victim.home.path / "indexes").glob("*/*/keywords")
    newest = max((folder.parent for folder in folders), key=lambda folder: int(folder.name.split("-")[-2]))
    eventually((newest / "state.npz").exists)
    return newest
