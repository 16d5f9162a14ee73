"""How text in any script becomes terms, the same way for a document and for a query."""

import functools
import re
import unicodedata
from collections.abc import Callable
from itertools import filterfalse, pairwise
from typing import Generic, TypeVar

import regex
from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from citewell.languages import LANGUAGES

# Marks that writers may leave out: Latin and Greek accents, Arabic and Hebrew vowel points, the dots of ё.
# Other marks, as in Devanagari or й, spell a different word.
_OPTIONAL = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}е\u0640])\p{Mn}+|\u0640"
    r"|(?!\u200b)\p{Default_Ignorable_Code_Point}"
)
_INVISIBLE = regex.compile(r"(?!\u200b)\p{Default_Ignorable_Code_Point}")
_NOT_WORD = regex.compile(r"[^\p{L}\p{N}\p{M}]+")
_ASCII_NOT_WORD = {code: " " for code in range(128) if not chr(code).isalnum()}
# Korean has spaces, but its particles are joined to the word, so it gains from pairs as much as the rest.
_UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+"
)
_HAN = regex.compile(r"\p{Han}")
_LETTER = regex.compile(r"\X")
# The article, alone or after a conjunction or preposition, is written as part of an Arabic noun.
_ARABIC_ARTICLE = regex.compile(r"\b(?:[وفبك]?ال|لل)(?=\p{Arabic}{2})")
_DASHES = re.compile("[‐‑‒–−]")
_JOINED = re.compile(r"(?<![a-z0-9_])[a-z0-9_]++(?:(?:[-./+#]|::?)[a-z0-9_]++)*+")
_CODE_LIKE = re.compile(r"[0-9_]|[a-z]{2}(?:\.|::)[a-z]{2}")
# What sets a name apart from its path, owner, label or extension. A dot between digits is part of a number.
_SEPARATOR = re.compile(r"[/:#]+|(?<![0-9])\.|\.(?![0-9])")
_JOINER = re.compile(r"[^a-z0-9]")
# Longer than any word or hash. Past it lies encoded data, which would only swell the index.
MAX_TERM_BYTES = 130
# This many make up all but a few in a hundred of the words in a language's text.
REMEMBERED_WORDS = 50_000
# Their stemmers know endings by their accents, as in obrigações. The others drop accents or meet none.
STEMMED_WITH_ACCENTS = frozenset({"da", "es", "fi", "fr", "hu", "it", "no", "pt", "ro", "sv", "tr"})


T = TypeVar("T")


class ByWord(dict[str, T], Generic[T]):
    """Remembers a function's results. Keeping no order of use makes it twice as quick as `lru_cache`."""

    def __init__(self, function: Callable[[str], T]) -> None:
        self._function = function

    def __missing__(self, word: str) -> T:
        result = self._function(word)
        if len(self) >= REMEMBERED_WORDS:
            self.clear()
        if len(word) < MAX_TERM_BYTES:
            self[word] = result
        return result


def fold(text: str) -> str:
    """Remove the differences that a searcher doesn't mean: case, accents, ligatures and widths."""
    if text.isascii():
        return text.lower()
    plain = _OPTIONAL.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold()))
    return _DASHES.sub("-", unicodedata.normalize("NFC", plain))


def words(folded: str) -> str:
    """The words, in order, with spaces between. An unspaced script gives overlapping pairs of letters."""
    if folded.isascii():
        return folded.translate(_ASCII_NOT_WORD)
    spaced: str = _NOT_WORD.sub(" ", folded)
    return spaced if spaced.isascii() else _UNSPACED.sub(_pairs, _ARABIC_ARTICLE.sub("", spaced))


def accented_words(text: str) -> str:
    """Like the words of the folded text, but with their accents."""
    return words(unicodedata.normalize("NFKC", _INVISIBLE.sub("", text).casefold()))


def ideographs(folded: str) -> list[str]:
    """Each Chinese character, since one alone is often a word."""
    return [] if folded.isascii() else list(_HAN.findall(folded))


def codes(folded: str) -> list[str]:
    """Part numbers, error codes and names from programs, each whole: `ab-1234`, `0x80070005`, `max_size`."""
    # Most words are letters alone, and testing for that is much quicker than the patterns.
    pieces = " ".join(filterfalse(str.isalpha, folded.split()))
    return list(filter(_is_code, _JOINED.findall(pieces)))


def inner_codes(code: str) -> list[str]:
    """The codes within a longer one: `ab-1234` in `ab-1234.pdf`, and `max_size` in `config.max_size`."""
    return [piece for piece in _SEPARATOR.split(code) if piece != code and _is_code(piece)]


def unjoined(code: str) -> str:
    """`ab-1234` as `ab1234`, which is how people also type it."""
    return _JOINER.sub("", code)


@functools.cache
def stemmer(language: str | None, *, accented: bool = False) -> Callable[[str], str]:
    """Gives the stem of one of `words` or of `accented_words`, or nothing for one that is too long."""
    analyze = (_accented_analyzer if accented else _analyzer)(language).analyze
    return ByWord(lambda word: "".join(analyze(word))).__getitem__


def _analyzer(language: str | None) -> TextAnalyzer:
    """Stems the output of `words`. English endings are rare elsewhere, so its stemmer is a safe default."""
    builder = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.remove_long(MAX_TERM_BYTES))
    builder = builder.filter(Filter.ascii_fold())
    if name := LANGUAGES.get(language or "en"):
        builder = builder.filter(Filter.stemmer(name))
    return builder.build()


def _accented_analyzer(language: str | None) -> TextAnalyzer:
    """Stems the output of `accented_words`, and only then drops the accents."""
    builder = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.remove_long(MAX_TERM_BYTES))
    if name := LANGUAGES.get(language or "en"):
        builder = builder.filter(Filter.stemmer(name))
    return builder.filter(Filter.ascii_fold()).build()


def _is_code(text: str) -> bool:
    return bool(_CODE_LIKE.search(text) and text.strip("_"))


def _pairs(run: regex.Match[str]) -> str:
    letters = _LETTER.findall(run[0])
    pairs = [first + second for first, second in pairwise(letters)]
    return f" {' '.join(pairs or letters)} "
