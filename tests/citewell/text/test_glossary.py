import random

import pytest

from citewell.text.glossary import Glossary

GLOSSARY = Glossary(
    {
        "pto": "paid time off",
        "hols": "Paid time-off",
        "wfh": "working from home",
        "bluebird": "Acme Ltd.",
        "acme": "Acme Ltd.",
        "uni": "Universal",
        "IT": "the help desk",
        "R&D": "research and development",
        "C++": "the engine's language",
        "年假": "带薪休假",
    }
)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Is PTO/WFH allowed? Two PTOs, ｐｔｏ.", ["PTO", "WFH", "PTOs", "ｐｔｏ"]),
        ("Paid time-off, if you work from\nhome.", ["Paid time-off", "work from\nhome"]),
        ("Bluebird's fee and ACME LTD's", ["Bluebird", "ACME LTD"]),
        ("Is it IT, r&d, C++ or C?", ["IT", "r&d", "C++"]),
        ("我有几天年假？", ["年假"]),
        ("crypto, pto_days, PTO-12, pto.pdf, pto@example.com, https://pto", []),
        ("It is paid time. Off we go to the university.", []),
    ],
)
def test_a_form_is_found_as_whole_words_and_in_no_code(text, said):
    assert [mention.said for mention in GLOSSARY.mentions(text)] == said


def test_a_query_gains_the_other_forms_once_and_a_quoted_phrase_none():
    assert GLOSSARY.expanded("wfh rules, wfh pay") == "wfh (working from home) rules, wfh pay"
    assert GLOSSARY.expanded("paid time off") == "paid time off (pto, hols)"
    assert GLOSSARY.expanded("pto or paid time off", terms=False) == "pto or paid time off"
    assert GLOSSARY.expanded('"wfh rules"') == '"wfh rules"'


@pytest.mark.parametrize(
    ("text", "sources", "reworded"),
    [
        ("WFH needs a form.", ["You may work from home."], "Working from home needs a form."),
        ("Is wfh allowed?", ["Remote work is allowed."], "Is working from home allowed?"),
        ("Is wfh allowed?", ["WFH is allowed.", "Working from home"], "Is wfh allowed?"),
        ("May I work from home?", ["WFH is allowed."], "May I WFH?"),
        ("May I work from home?", ["Nothing."], "May I work from home?"),
        ("We pay Bluebird.", ["Bluebird is Acme Ltd."], "We pay Acme Ltd."),
    ],
)
def test_a_text_is_put_as_the_first_source_puts_it(text, sources, reworded):
    assert GLOSSARY.reworded(text, sources) == reworded


def test_a_word_that_another_collection_uses_stays():
    assert (
        GLOSSARY.reworded("Is the PTO on?", ["Paid time off"], foreign=["The PTO shaft"]) == "Is the PTO on?"
    )


def test_expanding_loses_nothing_and_is_done_after_once():
    chance = random.Random(1)
    pieces = [
        "pto",
        "paid",
        "time",
        "off",
        "Acme",
        "Ltd",
        "it",
        "IT",
        "(",
        ".",
        "-",
        "ﷺ",
        "\u200d",
        "年假",
        "&",
    ]
    for _ in range(500):
        text = " ".join(chance.choices(pieces, k=chance.randint(0, 9)))
        once = GLOSSARY.expanded(text)
        rest = iter(once)
        assert all(character in rest for character in text)
        assert GLOSSARY.expanded(once) == once
