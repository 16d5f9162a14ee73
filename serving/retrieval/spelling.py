"""Corrects a question's typos, against the words of documents that the asker may read."""

from collections.abc import Callable, Iterable, Sequence

import regex
from rapidfuzz.distance import OSA
from tokenizers import Tokenizer

from citewell.passages import Passage
from citewell.text.glossary import Glossary
from citewell.text.words import FUNCTION_WORDS, stem, words

# Each costs a keyword search.
MOST_SUSPECTS = 8
# From this many letters a word may have two slips. A shorter one would then match too many others.
TWO_SLIPS_FROM = 8
# A word with a capital inside it, or a digit or a slash beside it, is a code, and means what it says.
_WORD = regex.compile(r"(?<![\w'’./@`\"“-])\p{Latin}\p{Ll}{2,}(?![\w/@`-]|['’]t|\.\w)")


def corrected(
    question: str,
    vocabularies: Sequence[Tokenizer],
    resembling: Callable[[str], Sequence[Passage]],
    glossaries: Iterable[Glossary] = (),
) -> tuple[str, frozenset[int]]:
    """The question as it was meant, and the versions that lent it words.

    `resembling` finds passages that have a word, or one like it. A glossary's word is no typo.
    """
    known = {word for each in glossaries for m in each.mentions(question) for word in words(m.said.lower())}
    typed = dict.fromkeys(word for word in map(str.lower, _WORD.findall(question)) if word not in known)
    suspects = [word for word in typed if not is_ordinary(word, vocabularies)][:MOST_SUSPECTS]
    meant = {word: nearest for word in suspects if (nearest := _nearest(word, resembling(word)))}
    text: str = _WORD.sub(lambda word: meant.get(word[0].lower(), (word[0],))[0], question)
    return text, frozenset(version_id for _, version_id in meant.values())


def is_ordinary(word: str, vocabularies: Sequence[Tokenizer]) -> bool:
    """A model's vocabulary holds a common word whole, and cuts a typo or a rare name into pieces."""
    return any(len(each.encode(f" {word}", add_special_tokens=False)) == 1 for each in vocabularies)


def _nearest(typed: str, passages: Sequence[Passage]) -> tuple[str, int] | None:
    """A word, and a version that has it. None if a document has `typed` as it is, or nothing like it."""
    seen = {word: each.version_id for each in passages for word in words(f"{each.context} {each.text}")}
    if stem(typed) in map(stem, seen):
        return None
    # People seldom get a word's first letter wrong.
    slips = {word: OSA.distance(typed, word.lower()) for word in seen if word[0].lower() == typed[0]}
    near = [word for word in slips if slips[word] <= 1 + (len(typed) >= TWO_SLIPS_FROM) and word.isalpha()]
    # A letter left out is the commonest slip, and nobody asks about a function word.
    telling = (word for word in near if word.lower() not in FUNCTION_WORDS)
    best = min(telling, key=lambda word: (slips[word], -len(word), not word.islower()), default=None)
    return (best, seen[best]) if best else None
