from tests.faults.holding import assert_all_is_well, holding, papers
from tests.ingest.files import docx, paragraph


def test_a_file_that_kills_its_parser_costs_only_itself(victim, ledger, chance):
    client = victim.client()
    bomb = docx(paragraph("x") * 2_000_000)
    # While the parse step is held, the bomb and its neighbours gather into one batch.
    with holding(victim) as locks:
        locks.hold("chunks", lambda: ledger.make(papers("before", chance)))
        document = client.upload(ledger.collection, bomb, name="bomb.docx")
        ledger.make(papers("after", chance))
    assert client.wait(document).error.code == "out_of_memory"
    client.delete(document.id)
    assert_all_is_well(ledger)
