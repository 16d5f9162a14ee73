"""Groups declined questions by what they are about."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from citewell.records.review import ReviewItem, Subject
from citewell.text.glossary import Glossary
from citewell.text.words import FUNCTION_WORDS, stem, vocabulary, words
from index.embedder import Embedder

# Embedders differ in how near they put any two texts, so distances are measured against these.
UNRELATED = (
    "Who signs off travel costs?",
    "Why does the build fail on Windows?",
    "What is the warranty on the pump?",
    "When is the canteen open?",
    "How did sales do last quarter?",
)
# Of the distance between unrelated questions. On everyday questions about a handbook, four in five pairs that
# this groups are answered by one document. At 0.75 it is three in five.
SAME_SUBJECT = 0.65
LONGEST_QUESTION = 500
LABEL_WORDS = 3
_NO_SUBJECT = FUNCTION_WORDS | vocabulary("many much long often get need take please tell know")


def grouped(items: Sequence[ReviewItem], embedder: Embedder, glossary: Glossary) -> tuple[Subject, ...]:
    """The largest group first. Items keep their order."""
    questions = [glossary.reworded(item.question[:LONGEST_QUESTION], ()) for item in items]
    groups = defaultdict(list)
    for at, number in enumerate(clusters(questions, embedder)):
        groups[number].append(at)
    return tuple(
        Subject(label=label([questions[at] for at in group]), items=tuple(items[at] for at in group))
        for group in sorted(groups.values(), key=len, reverse=True)
    )


def clusters(questions: Sequence[str], embedder: Embedder) -> list[int]:
    """A group's number for each question."""
    if len(questions) < 2:
        return [0] * len(questions)
    vectors = embedder.embed_passages([*UNRELATED, *questions]).astype(np.float64)
    apart, distances = (
        np.maximum(1 - each @ each.T, 0)[np.triu_indices(len(each), 1)]
        for each in np.split(vectors, [len(UNRELATED)])
    )
    return list(fcluster(linkage(distances, "average"), SAME_SUBJECT * apart.mean(), "distance"))


def label(questions: Sequence[str]) -> str:
    """The words that most of the questions have, in the order of the one that has most of them."""
    said = [{stem(w): w for w in words(each) if w.lower() not in _NO_SUBJECT} for each in questions]
    counts = Counter(term for each in said for term in each)
    typical = max(said, key=lambda each: sum(counts[term] - 1 for term in each))
    shared = [term for term in typical if 2 * counts[term] > len(questions)] or list(typical)
    chosen = sorted(shared, key=counts.__getitem__, reverse=True)[:LABEL_WORDS]
    return " ".join(word for term, word in typical.items() if term in chosen) or questions[0]
