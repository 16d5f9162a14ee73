"""The agent and its tools through the API, with a scripted model that says what each test needs."""

import json
import uuid

import pytest

from citewell import Answer, Client, QueryCitation, Sentence, Step

FILES = {
    "lumen.txt": "The Lumen telescope was designed by the Harbour Institute.",
    "harbour.txt": "The Harbour Institute is based in Porto.",
    "sales.csv": "Sales 2025\n\nRegion;Amount;Day\nNorth;1.200,50;03.01.2025\nNorth;300,25;04.01.2025\n"
    "South;99,00;05.02.2025\nTotal;1.599,75;\n",
}
NORTH = "SELECT sum(amount) FROM sales WHERE region = 'North'"


def call(tool, **arguments):
    return json.dumps({"tool": tool, "arguments": arguments})


FINISH = call("finish")


@pytest.fixture(scope="module")
def analyst(llm_stack, llm_admin):
    """A user, with the name of their `shelf` and its `files`."""
    with Client(llm_stack.url, llm_admin.create_user(f"user-{uuid.uuid4().hex[:12]}").key) as client:
        client.shelf = client.put_collection(f"shelf-{uuid.uuid4().hex[:12]}").name
        client.files = {n: client.upload(client.shelf, text.encode(), name=n) for n, text in FILES.items()}
        client.wait_for_collection(client.shelf)
        yield client


def test_steps_stream_before_the_checked_answer_and_are_stored_with_it(analyst, llm):
    llm.play(
        call("read_document", document="harbour.txt"),
        FINISH,
        "The Harbour Institute is based in Porto. [1] The Harbour Institute has 400 employees. [1]",
    )
    events = list(analyst.ask_stream(analyst.shelf, "Where is the telescope's designer based?", agent=True))

    assert [type(event) for event in events] == [Step, Step, Sentence, Answer]
    answer = events[-1]
    assert [(step.tool, step.status) for step in answer.steps] == [
        ("search", "done"),
        ("read_document", "done"),
    ]
    assert (answer.text, answer.stopped) == ("The Harbour Institute is based in Porto.", None)
    assert answer.sentences[0].citations[0].quote == FILES["harbour.txt"]
    assert [sentence.text for sentence in answer.withheld] == ["The Harbour Institute has 400 employees."]
    assert analyst.answer(answer.id).steps == tuple(events[:2])
    assert "Porto" in analyst.trace(answer.id).transcript[-1]["content"]


def test_a_figure_from_sql_cites_its_query_and_result(analyst, llm):
    llm.play(call("run_query", sql=NORTH), FINISH, "The total amount for the North region is 1500.75. [1]")
    answer = analyst.ask(analyst.shelf, "What is the total amount for the northern region?", agent=True)

    assert answer.text == "The total amount for the North region is 1500.75."
    [citation] = answer.sentences[0].citations
    assert isinstance(citation, QueryCitation)
    assert (citation.sql, citation.rows) == (NORTH, ((1500.75,),))
    assert [table.document_id for table in citation.tables] == [analyst.files["sales.csv"].id]
    assert analyst.answer(answer.id) == answer
