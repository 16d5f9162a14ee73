"""Seeded files with known contents, and a seeded order in which to add, replace and delete them."""

import random
import textwrap
from dataclasses import dataclass

from evals.pdfs import Text, write_pdf

# Of the documents, the shares that are damaged, later replaced and later deleted.
DAMAGED, REPLACED, DELETED = 0.03, 0.1, 0.05

_SUFFIXES = ("md", "txt", "html", "pdf")
# No stemmer shortens a word of these, so it is a term of its own.
_CONSONANTS = "bcfhjkmpqvwxz"
_WORDS = "tenant landlord repairs roof keys garden notice rent water meter parking cellar insurance stairs"
_PARAGRAPH_WORDS = 60


@dataclass(frozen=True)
class Paper:
    """`word` is in no other paper. One with no `text` is damaged."""

    name: str
    word: str
    text: str
    content: bytes

    @property
    def question(self) -> str:
        return f"How much is the deposit for {self.word}?"


@dataclass(frozen=True)
class Deletion:
    name: str


Change = Paper | Deletion


def paper(name: str, chance: random.Random, *, damaged: bool = False) -> Paper:
    """A lease of one to three chunks, in the format that its name says."""
    word = "".join(chance.choices(_CONSONANTS, k=10))
    paragraphs = [f"The deposit for {word} is {chance.randrange(100, 999)} euros."]
    for _ in range(chance.choice((0, 1, 1, 5))):
        paragraphs.append(" ".join(chance.choices(_WORDS.split(), k=_PARAGRAPH_WORDS)).capitalize() + ".")
    text = "\n\n".join(paragraphs)
    if damaged:
        return Paper(name, word, "", bytes(range(256)) + word.encode())
    if name.endswith(".pdf"):
        lines = textwrap.wrap(text, 90)
        content = write_pdf([[Text(72, 150 + 12 * at, line) for at, line in enumerate(lines)]])
    else:
        content = ("<p>" + "<p>".join(paragraphs) if name.endswith(".html") else text).encode()
    return Paper(name, word, text, content)


def script(documents: int, chance: random.Random, *, prefix: str = "lease") -> list[Change]:
    """A replacement or deletion comes soon after its upload, and so often races that upload's ingest."""
    changes: list[tuple[float, Change]] = []
    for number in range(documents):
        name = f"{prefix}-{number}.{chance.choice(_SUFFIXES)}"
        changes.append((number, paper(name, chance, damaged=chance.random() < DAMAGED)))
        fate, later = chance.random(), number + chance.expovariate(0.2)
        if fate < REPLACED + DELETED:
            changes.append((later, paper(name, chance) if fate < REPLACED else Deletion(name)))
    return [change for _, change in sorted(changes, key=lambda placed: placed[0])]
