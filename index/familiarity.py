"""Does the embedder know the language of a text? Its vocabulary tells: a foreign word is cut to bits."""

from collections.abc import Sequence

import regex
from tokenizers import Tokenizer

# A vocabulary of this size is made for many languages, and cuts words finely in all of them.
MULTILINGUAL_VOCABULARY = 100_000
# Short words are the frequent ones, which any model of their language holds whole. Jargon is long.
_SHORT_WORD = regex.compile(r"(?<!\S)\p{Ll}{3,6}(?![^\s.,;])")
_CASELESS = regex.compile(r"\p{Lo}")
MIN_WHOLE_WORDS = 0.7
MIN_SAMPLE = 8


def foreign_share(tokenizer: Tokenizer, texts: Sequence[str]) -> float:
    """The share of the texts that are foreign to the model, among those with enough prose to tell."""
    if tokenizer.get_vocab_size() >= MULTILINGUAL_VOCABULARY:
        return 0.0
    verdicts = [verdict for text in texts if (verdict := _is_foreign(tokenizer, text)) is not None]
    return sum(verdicts) / len(verdicts) if verdicts else 0.0


def _is_foreign(tokenizer: Tokenizer, text: str) -> bool | None:
    words, caseless = _SHORT_WORD.findall(text), len(_CASELESS.findall(text))
    if caseless > max(MIN_SAMPLE, len(text) / 3):
        # An English vocabulary holds a few hundred letters of other scripts, and a native one thousands.
        return (
            sum(bool(_CASELESS.search(token)) for token in tokenizer.get_vocab())
            < int(tokenizer.get_vocab_size()) / 5
        )
    if len(words) < MIN_SAMPLE:
        return None
    pieces = tokenizer.encode(" ".join(["", *words]), add_special_tokens=False).word_ids
    whole: int = sum(pieces.count(word) == 1 for word in set(pieces))
    return whole < MIN_WHOLE_WORDS * len(words)
