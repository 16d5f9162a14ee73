"""The keyword index alone: what counts as an exact match, and which forms of a word meet."""

import random

import numpy as np
import pytest

from index.keyword.bm25 import KeywordIndex
from index.keyword.query import read_query
from index.selection import Catalog, Scope


@pytest.fixture
def exact_matches(tmp_path):
    """Gives the texts that a query finds, each with its count of exact matches."""

    def search(query, texts, language=None):
        index = KeywordIndex(tmp_path, language)
        for number, text in enumerate(texts):
            index.add(number, number, text)
        view = index.commit()
        index.rest()
        found = view.search(read_query(query), Catalog.of(*[np.arange(len(texts))] * 2).everything, 10)
        return {texts[number]: count for number, count in zip(found.ids, found.exact, strict=True)}

    return search


@pytest.mark.parametrize(
    ("query", "holder", "lookalike"),
    [
        ("max_retry_count", "Edit config.max_retry_count and restart.", "Set the max retry count."),
        ("AB-1234", "See the drawing AB-1234.pdf for it.", "AB 12 or 1234"),
        ("ab1234", "See drawings/AB-1234.pdf for it.", "See AB-12345.pdf"),
        ("open AB-1234.pdf", "The seal is AB-1234.", "Open the AB 1234 pdf."),
        ("0x80070005", "Error:0x80070005 came up.", "Error:0x80070057"),
        ("v2.10.1", "Download v2.10.1.zip today.", "Download v2.10.1.5.zip"),
        ("ECONNREFUSED", "connect ECONNREFUSED", "The connection was refused."),
        ("why ECONNREFUSED on start", "connect ECONNREFUSED", "It fails on start."),
        ("fix a TypeError", "TypeError raised", "Fix a type error."),
        ("HashMap", "Use a HashMap.", "A hash map."),
        ("error 1603", "Setup ended with 1603.", "Error 1604 is an error."),
        ("error:1603", "Setup ended with 1603.", "Error 1604 is an error."),
        ("part 88213-A", "Row nine: 88213-A.", "Part 88213-B is a part."),
        ("price of 88213-A", "Row nine: 88213-A.", "The price of 88213-B."),
    ],
)
def test_only_the_text_that_holds_an_identifier_matches_exactly(exact_matches, query, holder, lookalike):
    found = exact_matches(query, [lookalike, holder])
    assert next(iter(found)) == holder
    assert [text for text, count in found.items() if count] == [holder]


@pytest.mark.parametrize(
    "query",
    [
        "What did NASA spend in 2019?",
        "WHAT IS THE NOTICE PERIOD",
        "May staff watch YouTube at McDonald's?",
        "Is 500mg or 1/2 a 10-mg dose safe?",
        "Is a standard error 0.05 small?",
        "Summarise part 2 of the 1999 report",
    ],
)
def test_an_ordinary_question_has_no_identifier(query):
    wording = read_query(query)
    assert wording.identifiers == wording.phrases == ()


@pytest.mark.parametrize(
    ("language", "query", "text"),
    [
        ("pt", "obrigação", "As obrigações do locatário."),
        ("pt", "OBRIGAÇÕES", "A obrigac\u0327a\u0303o do locatário."),
        ("pt", "obrigacao", "A obrigação do locatário."),
        ("pt", "obrigação", "A obrigacao do locatario."),
        ("fr", "résiliée", "On peut résilier le bail."),
        ("fr", "payer", "La somme est payée."),
        ("es", "indemnización", "Las indemnizaciones."),
    ],
)
def test_accents_help_a_stemmer_and_may_still_be_left_out(exact_matches, language, query, text):
    assert list(exact_matches(query, ["Outra coisa.", text], language)) == [text]


@pytest.mark.parametrize("language", [None, "fr"])
@pytest.mark.parametrize("how", ["hidden", "mostly hidden", "deleted", "hidden and deleted"])
def test_scores_are_those_of_an_index_that_never_held_the_other_documents(tmp_path, how, language):
    chance = random.Random(0)
    words = ["bail", "résiliée", "loyer", "cave", "AB-1234", "v2.1", "clé", "合同", "x" * 130, "y" * 129]

    def text(vocabulary):
        shares = [chance.random() ** 3 for _ in vocabulary]
        return " ".join(chance.choices(vocabulary, shares, k=chance.choice([1, 5, 30, 45, 90, 400])))

    def view(name, texts, removed=()):
        index = KeywordIndex(tmp_path / name, language)
        for number, each in texts.items():
            index.add(number, number, each)
        index.commit()
        index.remove(np.array(removed, np.int64))
        try:
            return index.commit()
        finally:
            index.rest()

    own, others = (
        {n: text(words) for n in range(40)},
        {n: text([*words[:5], "secret"]) for n in range(40, 190 if how == "mostly hidden" else 70)},
    )
    alone = view("alone", own)
    unreadable = Scope(0, np.array(list(others)), inverted=True)
    readable = Catalog.of(*[np.arange(40 + len(others))] * 2).select(unreadable)
    mixed = view("mixed", own | others, list(others)[:: 2 if "hidden" in how else 1] * ("deleted" in how))
    if "hidden" in how:
        mixed = mixed.hiding(unreadable, readable)
    for query in ("bail secret", "résiliée clé loyer loyer", "cave v2.1 合同", "secret", "AB-1234 cave"):
        expected, found = (each.search(read_query(query), readable, 100) for each in (alone, mixed))
        scores = [dict(zip(each.ids, each.scores, strict=True)) for each in (found, expected)]
        # Beside an exact match, tantivy's 32-bit score has fewer digits left.
        assert scores[0] == pytest.approx(scores[1], rel=1e-5, abs=5e-3 if expected.exact.any() else 0)
        assert sorted(found.exact) == sorted(expected.exact)
