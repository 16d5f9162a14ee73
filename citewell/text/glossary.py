"""Finds a team's own terms in a text, and puts them as another text does."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from citewell.text.words import FUNCTION_WORDS, stem

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
# Unlike a word, a token keeps together what makes an abbreviation: Q1, C++, C#.
_TOKEN = regex.compile(rf"[{_UNSPACED}]|[\w--[{_UNSPACED}]]+[+#]*|&", regex.V1)
_SPACING = regex.compile(r"[\s\-‐‑]*")
# What joins a word to the rest of a code, a file name or an address: PTO-12, pto.pdf, pto@example.com.
_JOINED_BEFORE = regex.compile(r"(?<=\w[.@]|://)")
_JOINED_AFTER = regex.compile(r"-\d|[.@]\w")
_QUOTED = regex.compile(r'["“„«][^"“”„«»]+["”“»]')
_OPENS_SENTENCE = regex.compile(r"(?<=^\W*|[.!?] )")


@dataclass(frozen=True, eq=False)
class Form:
    """One way to say a thing: a term, or the meaning that all of its terms share."""

    text: str
    meaning: str
    tokens: tuple[str, ...]
    gaps: tuple[str, ...]

    @property
    def is_term(self) -> bool:
        return self.text != self.meaning

    def accepts(self, own: str, said: str) -> bool:
        """A meaning's ordinary words may be inflected. A name may not: "Universal" is no "university"."""
        if own.casefold() in FUNCTION_WORDS and len(self.tokens) == 1:
            return said == own.upper()  # IT, WHO
        if own.islower() and not self.is_term:
            return _stem(own) == _stem(said)
        return _folded(said) in (_folded(own), f"{_folded(own)}s")


@dataclass(frozen=True)
class Mention:
    form: Form
    start: int
    end: int
    said: str


class Glossary:
    """Terms and their meanings. Finding them takes time by the text's length, however many there are."""

    def __init__(self, meanings: Mapping[str, str]) -> None:
        self._forms: dict[str, list[Form]] = defaultdict(list)
        self._by_first: dict[str, list[Form]] = defaultdict(list)
        spelt = {key_of(meaning): meaning for meaning in meanings.values()}
        pairs = [(term, spelt[key_of(meaning)]) for term, meaning in meanings.items()]
        for text, meaning in (*pairs, *((each, each) for each in spelt.values())):
            form = Form(text, meaning, tuple(_TOKEN.findall(text)), tuple(_TOKEN.split(text)[1:-1]))
            self._forms[meaning].append(form)
            for first in {_stem(form.tokens[0]), _stem(f"{form.tokens[0]}s")}:
                self._by_first[first].append(form)
        for forms in self._by_first.values():
            forms.sort(key=lambda form: -len(form.tokens))

    def __bool__(self) -> bool:
        return bool(self._forms)

    def mentions(self, text: str) -> Iterator[Mention]:
        """In order. Of two that overlap, the first is taken, and of those the longest."""
        tokens, reached = list(_TOKEN.finditer(text)) if self else [], 0
        for at, token in enumerate(tokens):
            for form in self._by_first.get(_stem(token[0]), ()) if token.start() >= reached else ():
                if _is_said(form, own := tokens[at : at + len(form.tokens)], text):
                    reached = own[-1].end()
                    # The full stop of "Acme Ltd." is left to the sentence, which it may also end.
                    yield Mention(form, token.start(), reached, text[token.start() : reached])
                    break

    def expanded(self, text: str, *, terms: bool = True) -> str:
        """With each mention's other forms after it, or its meaning alone. A quoted phrase stays as it is."""
        found = list(self.mentions(text))
        said = {each.form for each in found}
        quoted = [range(*each.span()) for each in _QUOTED.finditer(text)] if found else []

        def with_others(mention: Mention) -> str:
            if any(mention.start in each for each in quoted):
                return mention.said
            forms = self._forms[mention.form.meaning]
            others = [form for form in forms if form not in said and (terms or not form.is_term)]
            said.update(others)
            return f"{mention.said} ({', '.join(form.text for form in others)})" if others else mention.said

        return _replaced(text, found, with_others)

    def reworded(self, text: str, sources: Iterable[str], *, foreign: Iterable[str] = ()) -> str:
        """With each mention in the form of the first source that has one, or else as its meaning.

        A form that a `foreign` text uses stays, since this glossary has no say in what it means there.
        """
        if not (found := list(self.mentions(text))):
            return text
        theirs = {each.form for other in foreign for each in self.mentions(other)}
        chosen = self._first_mentions({each.form.meaning for each in found}, sources)

        def as_in_sources(mention: Mention) -> str:
            used = chosen.get(mention.form.meaning)
            if mention.form in theirs or (used.form is mention.form if used else not mention.form.is_term):
                return mention.said
            new = used.said if used and used.form.is_term else mention.form.meaning.rstrip(".")
            is_capital = mention.said[0].isupper() and _OPENS_SENTENCE.match(text, mention.start)
            return new[0].upper() + new[1:] if is_capital else new

        return _replaced(text, found, as_in_sources)

    def _first_mentions(self, meanings: set[str], sources: Iterable[str]) -> dict[str, Mention]:
        """Where one source has both, the meaning comes before a term, as models know it better."""
        first: dict[str, Mention] = {}
        for source in sources:
            for each in sorted(self.mentions(source), key=lambda each: each.form.is_term):
                first.setdefault(each.form.meaning, each)
            if meanings <= first.keys():
                break
        return first


NO_GLOSSARY = Glossary({})


def key_of(form: str) -> str:
    """The same for two spellings of one form, and empty for a text with no word in it."""
    return " ".join(map(_folded, _TOKEN.findall(form)))


def _is_said(form: Form, tokens: Sequence[regex.Match[str]], text: str) -> bool:
    gaps = (text[left.end() : right.start()] for left, right in pairwise(tokens))
    return (
        len(tokens) == len(form.tokens)
        and all(form.accepts(own, said[0]) for own, said in zip(form.tokens, tokens, strict=True))
        and all(gap == own or _SPACING.fullmatch(gap) for gap, own in zip(gaps, form.gaps, strict=True))
        and not (_JOINED_BEFORE.match(text, tokens[0].start()) or _JOINED_AFTER.match(text, tokens[-1].end()))
    )


def _replaced(text: str, mentions: Iterable[Mention], new: Callable[[Mention], str]) -> str:
    pieces, reached = [], 0
    for mention in mentions:
        pieces += [text[reached : mention.start], new(mention)]
        reached = mention.end
    return "".join(pieces) + text[reached:]


def _folded(token: str) -> str:
    return unicodedata.normalize("NFKC", token).casefold()


def _stem(token: str) -> str:
    return stem(_folded(token))
