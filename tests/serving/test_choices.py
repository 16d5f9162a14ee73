import itertools

import pytest

from citewell import CollectionSettings, Invalid, Unavailable
from citewell.records.answers import Question
from citewell.settings import load_settings
from citewell.settings.answering import AnsweringSettings
from cli.stack.environment import environment
from serving.choices import Choices

LLMS = {"default": "the default's client", "other": "the other's client"}
SERVER = AnsweringSettings()


def choices(question, *settings):
    return Choices(question, dict(zip("abc", settings, strict=False)), LLMS, SERVER)


def test_a_question_is_as_strict_as_the_strictest_of_itself_and_its_collections():
    for stricts in itertools.product((False, True), repeat=3):
        for limits in itertools.product((None, 2, 12), repeat=3):
            own, *others = zip(stricts, limits, strict=True)
            asked = Question(text="?", strict=own[0], most_passages=own[1])
            held = choices(asked, *(CollectionSettings(strict=s, passages=n) for s, n in others)).question
            assert held.strict == any(stricts)
            assert held.most_passages == min((n for n in limits if n), default=None)


def test_a_writer_is_barred_from_every_collection_that_does_not_name_its_llm():
    for names in itertools.product((None, "other", "none"), repeat=3):
        made = choices(Question(text="?"), *(CollectionSettings(llm=name) for name in names))
        for lead in (None, *"abc"):
            if writer := made.writer(lead):
                read = [name for key, name in zip("abc", names, strict=True) if key not in writer.barred]
                assert {LLMS.get(name or "default") for name in read} == {writer.llm}


def test_an_llm_that_is_no_longer_configured_is_not_replaced_by_the_default():
    with pytest.raises(Unavailable, match="'gone'"):
        choices(Question(text="?"), CollectionSettings(llm="gone")).writer()


def test_a_named_llm_has_its_own_key_in_every_process_and_never_the_defaults(monkeypatch):
    monkeypatch.setenv("CITEWELL_LLM_API_KEY", "the default's")
    monkeypatch.setenv(
        "CITEWELL_LLMS", '{"a": {"url": "http://a/v1"}, "b": {"url": "http://b/v1", "api_key": "k"}}'
    )
    monkeypatch.setenv("CITEWELL_LLMS", environment(load_settings())["CITEWELL_LLMS"])
    settings = load_settings()
    assert settings.with_llm("a").llm_api_key is None
    assert settings.with_llm("b").llm_api_key.get_secret_value() == "k"


@pytest.mark.parametrize("given", ["a=http://a/v1", '{"a": {}}', '{"none": {"url": "http://a/v1"}}'])
def test_a_mistake_in_the_named_llms_names_the_variable(monkeypatch, given):
    monkeypatch.setenv("CITEWELL_LLMS", given)
    with pytest.raises(Invalid, match="CITEWELL_LLMS"):
        load_settings()
