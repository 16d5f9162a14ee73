"""Finds the second step of a two-step question, for a model that can only ask the whole question again.

The best hit usually settles one half of such a question, and names the thing that the other half is about.
"""

from collections.abc import Callable, Sequence
from itertools import groupby

from citewell.passages import Passage
from citewell.text.names import Wording, names_in
from citewell.text.words import FUNCTION_WORDS, stem, terms, vocabulary, words
from serving.retrieval.passages import in_turns

# A search with this share of the question's words, and no others, is the question again.
REPEATED_SHARE = 0.75
# A passage names what it is about early. Past this many, names only dilute a search.
MOST_NAMES = 12
_ASKING = vocabulary("what which who whom whose when where why how")


def asks_again(question: str, query: str) -> bool:
    asked, searched = set(terms(question)), set(terms(query))
    return searched <= asked and len(searched) >= REPEATED_SHARE * len(asked)


def second_query(
    question: str, hits: Sequence[Passage], search: Callable[[str], Sequence[Passage]]
) -> str | None:
    """What the best of `hits` leaves open, about a name that it or the question gives.

    Another document must have the name, best of all as its title. Every word is the question's or that hit's.
    """
    best = hits[0]
    rest, known = _left_open(question, best), Wording(question, best.title)
    names = [str(n) for n in names_in(best.text, best.text) if not known.has_phrase(n.words)]
    if not terms(rest):
        return None
    others = in_turns([search(" ".join([*names[:MOST_NAMES], rest])), hits, search(rest)])
    others = [each for each in others if each.document_id != best.document_id and each.title != best.title]
    said = Wording(best.text, question)
    titles = (title for each in others if words(title := each.title.partition(" (")[0]))
    # Only its capital tells a title such as "Notice" from the ordinary word.
    capitals = {stem(word) for name in (*names, *names_in(question, best.text)) for word in words(str(name))}
    titled = (t for t in titles if said.has_phrase(words(t)) and not capitals.isdisjoint(terms(t)))
    texts = (Wording(each.context, each.text) for each in others)
    mentioned = (name for text in texts for name in names if text.has_phrase(words(name)))
    if not (name := next(titled, None) or next(mentioned, None)):
        return None
    # A file's name, as a title, may be only part of a name.
    in_full = next((each for each in names if Wording(each).has_phrase(words(name))), name)
    return f"{in_full}: {rest}"


def _left_open(question: str, passage: Passage) -> str:
    """The stretches of the question between the words that the passage has."""
    covered = set(terms(f"{passage.title} {passage.text}"))

    def is_covered(word: str) -> bool:
        return bool(own := terms(word)) and covered.issuperset(own)

    def says_something(word: str) -> bool:
        return any(each.lower() in _ASKING or each.lower() not in FUNCTION_WORDS for each in words(word))

    stretches = (list(run) for is_there, run in groupby(question.split(), is_covered) if not is_there)
    return " ".join(word for each in stretches if any(map(says_something, each)) for word in each)
