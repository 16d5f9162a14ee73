"""Schema-bound replies from a real vLLM server. These hold for a model as small as SmolLM2-360M."""

import os
import threading
from contextlib import closing

import pytest
from pydantic_core import from_json

from citewell.settings.answering import AnsweringSettings
from serving.agent import prompt
from serving.llm import LLM
from serving.structured.fillers import Proposer
from serving.structured.forms import read_schema
from serving.structured.leads import Lead
from serving.tools.documents import READ_DOCUMENT, SEARCH
from serving.tools.tables import RUN_QUERY
from serving.writing.writer import Writer
from tests.passages import passage

pytestmark = pytest.mark.vllm


@pytest.fixture(scope="module")
def writer():
    settings = AnsweringSettings(llm_url=os.environ["CITEWELL_TEST_VLLM_URL"], llm_timeout=500)
    with closing(LLM(settings)) as llm:
        yield Writer(llm, settings)


def test_a_proposal_can_name_only_a_tool_on_offer(writer):
    """The prompt asks for prose, so only the server's grammar can make a call of the reply."""
    schema = prompt.proposal_schema([SEARCH, READ_DOCUMENT, RUN_QUERY])
    reply = writer.llm.complete([{"role": "user", "content": "Say hello."}], max_tokens=20, schema=schema)
    assert from_json(reply.text, allow_partial=True)["tool"] in (
        "search",
        "read_document",
        "run_query",
        "finish",
    )


def test_a_form_is_filled_from_its_source(writer):
    form = read_schema({"properties": {"monthly_rent": {"type": "integer"}}})
    leads = {
        blank: Lead(blank, passages=[passage("The monthly rent is 4200 dollars.")]) for blank in form.values()
    }
    filled = Proposer(writer).fill(form, "Extract the rent.", leads, user="", cancelled=threading.Event())
    assert filled.data == {"monthly_rent": 4200}
