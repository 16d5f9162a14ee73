import threading

import pytest

from citewell.errors import Unavailable
from citewell.settings.answering import AnsweringSettings
from serving.llm import LLM, Cancelled, Overflow
from tests.scripted_llm import Reply, ScriptedLLM

HELLO = [{"role": "user", "content": "Say hello."}]


def client(server, **settings):
    return LLM(AnsweringSettings(**{"llm_url": server.url} | settings))


def test_a_reply_comes_in_pieces_and_then_whole_with_its_usage():
    with ScriptedLLM("Hello there.") as server:
        *pieces, whole = client(server).stream(HELLO, max_tokens=10)
    assert list(filter(None, pieces)) == ["Hello", " there."]
    assert (whole.text, whole.cut_off, whole.prompt_tokens) == ("Hello there.", False, 3)
    assert server.requests[0]["model"] == "scripted"


def test_each_user_has_a_cache_salt_of_their_own():
    with ScriptedLLM("Hello.") as server:
        for user in ("ann", "bob", "ann"):
            client(server).complete(HELLO, max_tokens=10, user=user)
    ann, bob, ann_again = (request["cache_salt"] for request in server.requests)
    assert ann == ann_again != bob
    assert len(bytes.fromhex(ann)) == 32


def test_a_server_that_is_not_vllm_works_without_its_fields_and_routes():
    with ScriptedLLM("Hello.", vllm=False) as server:
        llm = client(server, llm_context_tokens=900)
        assert llm.served().context_tokens == 900
        assert llm.count(HELLO) >= 3
        assert llm.complete(HELLO, max_tokens=10).text == "Hello."
        server.play("Again.")
        llm.complete(HELLO, max_tokens=10)
    assert len(server.requests) == 1


def test_a_busy_server_is_tried_again_but_not_for_ever():
    with ScriptedLLM(Reply(status=503), Reply(status=429), "Hello.") as server:
        assert client(server).complete(HELLO, max_tokens=10).text == "Hello."
        server.play(Reply("out of memory", status=500))
        with pytest.raises(Unavailable, match="out of memory"):
            client(server).complete(HELLO, max_tokens=10)
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply("Half a", finish="drop"), "broke off"),
        (Reply("Half a", finish="abort"), "broke off"),
        (Reply("Half a", finish="hang"), "in time"),
        (Reply(status=401), "CITEWELL_LLM_API_KEY"),
    ],
)
def test_a_failure_names_its_cause(reply, cause):
    with ScriptedLLM(reply) as server, pytest.raises(Unavailable, match=cause):
        client(server, llm_timeout=1).complete(HELLO, max_tokens=10)


def test_an_unreachable_server_and_a_wrong_path_are_told_apart():
    with ScriptedLLM("Hello.") as server, pytest.raises(Unavailable, match="ends in /v1"):
        client(server, llm_url=server.url.removesuffix("/v1")).served()
    with pytest.raises(Unavailable, match="cannot be reached"):
        client(server, llm_retries=0).served()


def test_overflow_is_an_error_of_its_own():
    with ScriptedLLM("Hello.", context=5) as server, pytest.raises(Overflow):
        client(server).complete(HELLO, max_tokens=10)


def test_cancelling_hangs_up_on_a_server_that_has_sent_nothing():
    cancelled = threading.Event()
    with ScriptedLLM(lambda _: cancelled.set() or Reply(finish="hang")) as server:
        with pytest.raises(Cancelled):
            client(server).complete(HELLO, max_tokens=10, cancelled=cancelled)
        assert server.client_left.wait(30)
