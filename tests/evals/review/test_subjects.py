from citewell.settings import Settings
from evals.review.subjects import clusters, label
from index.embedder import load_embedder

SUBJECTS = {
    "parental leave": [
        "How long is parental leave?",
        "Is parental leave paid?",
        "do fathers get paternity leave",
    ],
    "park": ["Where can visitors park?", "Is there parking at the office?", "How do I get a parking permit?"],
    "VPN": ["How do I set up the VPN?", "VPN keeps dropping"],
    "won regatta": ["Who won the regatta?"],
    "pension": ["How much does the company pay into my pension?", "Can I opt out of the pension scheme?"],
}


def test_questions_on_one_subject_are_grouped_and_named_by_their_own_words():
    questions = [question for each in SUBJECTS.values() for question in each]
    numbers = clusters(questions, load_embedder(Settings().embedding_model, Settings()))
    groups = [
        [q for q, n in zip(questions, numbers, strict=True) if n == own] for own in dict.fromkeys(numbers)
    ]
    assert {label(group): group for group in groups} == SUBJECTS


def test_a_question_with_no_telling_word_is_its_own_label():
    assert label(["Why?"]) == "Why?"
