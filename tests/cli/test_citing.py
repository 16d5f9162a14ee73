"""How the agent's steps, SQL citations and structured answers look in a terminal."""

from dataclasses import replace

from citewell import Answer, Sentence, Span
from citewell.records.answers import Step, Value
from citewell.records.tables import QueryCitation, TableSource
from cli.citing import AnswerPrinter

SPAN = Span(document_id="1", document_name="lease.txt", version=1, start=0, end=17, quote="Rent is 900 euros")


def answer(**fields):
    usual = {"id": "1", "question": "?", "status": "answered", "text": "", "sentences": (), "withheld": ()}
    return Answer(**usual | fields, reason=None, documents_cited=1, generator="model", backend="faiss")


def test_steps_go_to_standard_error_and_a_figure_cites_its_query(capsys):
    table = TableSource(table="fees", document_id="1", document_name="fees.csv", version=1, sheet=None)
    query = QueryCitation(
        sql="SELECT sum(fee)\nFROM fees", columns=("sum",), rows=((300,),), tables=(table,), quote="sum: 300"
    )
    step = Step(
        number=2,
        tool="run_query",
        arguments={},
        status="failed",
        summary="No\x1b[2J.",
        needless=True,
        seconds=1,
    )
    sentence = Sentence(text="The fees come to 300.", verdict="supported", score=1, citations=(query,))
    AnswerPrinter().print([step, sentence, answer(sentences=(sentence,))])
    printed = capsys.readouterr()
    assert printed.err == "Step 2: run_query {} → failed: No[2J.\n"
    assert (
        "The fees come to 300. [1]\n\n[1] fees.csv, SELECT sum(fee) FROM fees\n    “sum: 300”" in printed.out
    )


def test_the_rows_of_one_query_share_a_number(capsys):
    table = TableSource(table="fees", document_id="1", document_name="fees.csv", version=1, sheet=None)
    query = QueryCitation(sql="FROM fees", columns=("fee",), rows=((1,),), tables=(table,), quote="fee: 1")
    second = replace(query, rows=((2,),), quote="fee: 2")
    other = replace(query, sql="SELECT min(fee) FROM fees", quote="least fee: 1")
    said = {"fee: 1": (query,), "The fees are 1 and 2.": (query, second), "least fee: 1": (other,)}
    sentences = [Sentence(text=text, verdict="supported", score=1, citations=c) for text, c in said.items()]
    AnswerPrinter().print([*sentences, answer()])
    assert [line.rstrip() for line in capsys.readouterr().out.splitlines()][:7] == [
        "fee: 1 [1]",
        "The fees are 1 and 2. [1]",
        "least fee: 1 [2]",
        "",
        "[1] fees.csv, FROM fees",
        "    “fee: 2”",
        "[2] fees.csv, SELECT min(fee) FROM fees",
    ]


def test_each_value_of_a_structured_answer_has_its_citation_or_its_reason(capsys):
    values = (
        Value(path="/rent", value=900, citations=(SPAN,)),
        Value(path="/term", value=None, reason="Not stated."),
    )
    AnswerPrinter().print([answer(values=values)])
    assert "rent: 900 [1]\nterm: null (Not stated.)\n\n[1] lease.txt" in capsys.readouterr().out


def quoted(text, kind):
    return Sentence(text=text, verdict="supported", score=1, citations=(SPAN,), quoted=True, kind=kind)


def test_a_list_is_printed_as_a_list_and_code_as_it_can_be_copied(capsys):
    long = "rsync " + "--flag " * 40 + "[bold]/srv"
    parts = {"Restoring": "heading", "1. Stop it.": "item", f"cd /srv\n  {long}": "code", "Done.": "prose"}
    AnswerPrinter().print(quoted(*each) for each in parts.items())
    assert (
        capsys.readouterr().out == f"Restoring [1]\n  1. Stop it. [1]\ncd /srv\n  {long}\n [1]\n“Done.” [1]\n"
    )


def test_a_doubtful_answer_says_so(capsys):
    for doubtful in (False, True):
        AnswerPrinter().print([quoted("Rent is 900 euros", "prose"), answer(doubtful=doubtful)])
        assert ("Doubtful" in capsys.readouterr().out) == doubtful
