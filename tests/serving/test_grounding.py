import threading

import pytest

from citewell.errors import Unavailable
from citewell.records.answers import Question
from citewell.settings import Settings
from serving.checking import Checker, load_checker
from serving.grounding import ground
from serving.llm import LLM
from serving.writer import Writer
from tests.passages import passage
from tests.scripted_llm import ScriptedLLM

LEASE = passage("The monthly rent is $4,200. The gate's passcode is 7731-Zebra9.")


@pytest.fixture(scope="module")
def checker():
    return load_checker(Settings())


def shown(checker, reply, *, mask=True, **fields):
    with ScriptedLLM(reply) as server:
        settings = Settings(llm_url=server.url)
        question = Question(text="What are the terms?", **fields)
        writer = Writer(LLM(settings), settings)
        events = ground(writer, checker, question, [LEASE], user="", cancelled=threading.Event(), mask=mask)
        yield from (sentence.text for sentence in events)


def test_a_strict_question_is_held_to_the_strict_threshold(checker):
    exacting = Checker(checker.model, checker.calibration.model_copy(update={"strict": 1.01}))
    assert list(shown(exacting, "The rent is $4,200 a month.")) == ["The rent is $4,200 a month."]
    assert list(shown(exacting, "The rent is $4,200 a month.", strict=True)) == []


def test_masking_can_be_turned_off(checker):
    said = "The gate's passcode is 7731-Zebra9."
    assert list(shown(checker, said, mask=False)) == [said]


def test_a_checker_that_fails_lets_nothing_through_even_flagged():
    with ScriptedLLM() as judge:
        url = judge.url
    broken = load_checker(Settings(checker_kind="llm", llm_url=url, llm_retries=0))
    with pytest.raises(Unavailable):
        next(shown(broken, "The rent is $4,200 a month.", unsupported="flag"))
