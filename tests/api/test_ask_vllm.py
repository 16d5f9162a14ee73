"""The ask route against a real vLLM server. These hold for a model as small as SmolLM2-360M."""

import os

import pytest

from citewell import Client
from citewell.settings.answering import AnsweringSettings
from serving.llm import LLM, Overflow
from tests.local_stack import Stack

pytestmark = pytest.mark.vllm

LEASE = "The monthly rent of the warehouse is $4,200. The warehouse is in Australia."


@pytest.fixture(scope="module")
def url():
    return os.environ["CITEWELL_TEST_VLLM_URL"]


@pytest.fixture(scope="module")
def client(url):
    with Stack(llm_url=url, llm_reply_tokens=40, llm_timeout=500) as stack:
        client = Client(stack.start().url, stack.key)
        client.put_collection("leases")
        client.wait(client.upload("leases", LEASE.encode(), name="lease.txt"))
        yield client


def test_a_written_answer_cites_the_stored_text_and_its_prompt_was_counted_exactly(client, url):
    *streamed, answer = client.ask_stream("leases", "What is the monthly rent of the warehouse?")
    assert tuple(streamed) == answer.sentences
    assert "4,200" in answer.text
    for span in answer.sentences[0].spans:
        assert span.quote == LEASE[span.start : span.end]
    llm, trace = LLM(AnsweringSettings(llm_url=url)), client.trace(answer.id)
    assert answer.generator == f"llm:{llm.served().model}"
    assert llm.count(trace.prompt) == trace.prompt_tokens


def test_nothing_that_the_model_knows_from_memory_is_shown(client):
    answer = client.ask("leases", "What is the capital of Australia?")
    draft = client.trace(answer.id).draft
    assert draft and "Canberra" not in answer.text
    assert ("Canberra" in draft) == any("Canberra" in sentence.text for sentence in answer.withheld)


def test_the_stated_context_is_the_one_that_overflows(url):
    llm = LLM(AnsweringSettings(llm_url=url))
    too_long = [{"role": "user", "content": "word " * llm.served().context_tokens}]
    with pytest.raises(Overflow):
        llm.complete(too_long, max_tokens=8)
