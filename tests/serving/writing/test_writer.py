import threading

import pytest

from citewell.settings.answering import AnsweringSettings
from serving.llm import LLM, Overflow
from serving.writing.writer import Writer
from tests.passages import passage
from tests.scripted_llm import ScriptedLLM, count_tokens

PASSAGES = [passage(f"Clause {number} says a thing. " * 30) for number in range(8)]


def writer_for(server):
    settings = AnsweringSettings(llm_url=server.url)
    return Writer(LLM(settings), settings)


def draft(writer, question, passages):
    selected = writer.select(question, passages)
    return selected, list(writer.draft(question, selected, user="ann", cancelled=threading.Event()))


def test_the_prompt_keeps_the_best_passages_that_leave_room_for_the_reply():
    with ScriptedLLM("It is so.", context=1500) as server:
        selected, _ = draft(writer_for(server), "What is said?", PASSAGES)
    (request,) = server.requests
    assert 1 < len(selected) < len(PASSAGES) and selected == PASSAGES[: len(selected)]
    assert count_tokens(request["messages"]) + request["max_tokens"] <= 1500


def test_a_server_that_hides_its_context_is_asked_again_with_fewer_passages():
    with ScriptedLLM("It is so.", context=1200, kind="openai") as server:
        _, (sentence, _) = draft(writer_for(server), "What is said?", PASSAGES)
    assert sentence.text == "It is so."


def test_a_question_that_leaves_no_room_for_a_passage_is_refused():
    with ScriptedLLM("It is so.", context=1000) as server, pytest.raises(Overflow, match="shorter"):
        writer_for(server).select("Why? " * 400, PASSAGES)


def test_every_prompt_begins_with_the_same_instructions():
    with ScriptedLLM("It is so.") as server:
        draft(writer_for(server), "Who?", PASSAGES[:1])
        draft(writer_for(server), "When?", PASSAGES[1:2])
    first, second = (request["messages"] for request in server.requests)
    assert first[:-1] == second[:-1]
    assert first[-1] != second[-1]


def test_an_examples_answer_is_not_taken_for_a_draft():
    with ScriptedLLM("A canoe costs 12 crowns an hour, or 9 for members. [1] It is so.") as server:
        _, (sentence, _) = draft(writer_for(server), "What is said?", PASSAGES[:1])
    assert sentence.text == "It is so."
