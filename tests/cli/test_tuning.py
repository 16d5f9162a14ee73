from citewell.records.tuning import Tuning
from cli.tuning import described


def test_the_command_that_adopts_a_trial_names_its_collection():
    state = Tuning(collection="hr", status="on_trial", serving=False, generation=8)
    assert "`citewell reindex -c hr --adopt 8`" in described(state)
