import pytest

from serving.checking.claims import read_claim
from serving.checking.outline import Evidence, Outline

SOURCES = Outline(
    [
        Evidence(
            "Acme may cancel the contract. Borealis pays the fee. Shipping is free. "
            "Members vote. No breach or refund."
        )
    ]
)


def read(sentence, *previous, question=""):
    return read_claim(sentence, previous, question, SOURCES)


@pytest.mark.parametrize(
    "sentence",
    [
        "Sure!",
        "I hope this helps.",
        "Here is a summary of the article in 80 words:",
        "Here is what I found:",
        "Here's what the contract says:",
        "Based on the given passages, here are the steps to cancel the contract:",
        "To cancel the contract, follow these steps:",
        "The key points are as follows:",
        "According to the documents:",
        "## Shipping",
        "**Summary:**",
        "(Passage 2)",
        "---",
        "```shell",
        "Unable to answer based on given passages.",
        "It is not possible to provide a complete answer based solely on the given passages.",
        "Let me know if you need further clarification.",
        "The sources do not mention a warranty.",
    ],
)
def test_a_frame_claims_nothing(sentence):
    assert read(sentence) is None


@pytest.mark.parametrize(
    "sentence",
    [
        "Here is why Acme pays the fee:",
        "Here is how Acme breached the contract:",
        "Here is the reason Acme pays the fee:",
        "Here are the fees Acme pays:",
        "Here are Acme's fraudulent invoices:",
        "Here is the contract, which is void:",
        "Here is the $500 fee:",
        "Here is the contract with Zenith:",
        "Here is free shipping.",
        "It is not possible.",
        "Acme cannot answer the phone.",
        "Let me know before the contract lapses.",
        "Acme pays the following:",
        "Acme pays Borealis:",
        "Members cancel free:",
        "The fee that Acme pays is as follows:",
        "## No refund",
        "## Acme pays",
        "**Shipping is free**",
        "**Free refund**",
        "Sure, the fee is waived!",
        "I hope this helps, and the fee is waived.",
        "The sources do not mention it, but the fee is waived.",
        "The sources do not mention that Acme is bankrupt.",
        "The sources do not mention Acme's bankruptcy.",
        "The sources do not mention a fee.",
        "Did you know that the fee is waived?",
        "| Acme | is bankrupt |",
        "Yes.",
        "✅",
    ],
)
def test_a_claim_cannot_hide_in_a_frame(sentence):
    assert read(sentence) is not None


@pytest.mark.parametrize(
    ("sentence", "claim"),
    [
        ("2. **Acme** pays the fee [1][2].", "Acme pays the fee."),
        ("Based on the provided passages, Acme pays (Passage 2).", "Acme pays."),
        ("Source 3 states that Acme pays.", "Acme pays."),
        ("According to Borealis, Acme pays.", "According to Borealis, Acme pays."),
        ("Article 5 states that Acme pays.", "Article 5 states that Acme pays."),
    ],
)
def test_only_talk_of_the_sources_is_dropped_from_a_claim(sentence, claim):
    assert read(sentence).text == claim


def test_a_pronoun_reaches_past_other_pronouns():
    claim = read("Its fee is low.", "In 2020, Acme Ltd opened a depot.", "It is large.")
    assert claim.resolved == "Acme Ltd's fee is low."


def test_a_fragment_is_read_with_its_lead_in():
    assert read("- shipping", "Acme pays for:", "- the fee").text == "Acme pays for: shipping"


@pytest.mark.parametrize(
    ("before", "sentence", "resolved"),
    [
        ("Founders are not eligible.", "It is paid in May.", ""),
        ("Founders are not eligible.", "They are paid in May.", "Founders are paid in May."),
        ("Founders get shares.", "Their shares vest.", "Founders' shares vest."),
        ("The bonus is $500.", "They are paid in May.", ""),
        ("The bonus is $500.", "It is paid in May.", "The bonus is paid in May."),
    ],
)
def test_a_pronoun_takes_only_a_subject_of_its_own_number(before, sentence, resolved):
    assert read(sentence, before).resolved == resolved


@pytest.mark.parametrize(
    ("question", "answer", "statement"),
    [
        ("How long are logs kept?", "For 45 days.", "logs are kept for 45 days."),
        ("how much is the bonus", "It is $500.", "the bonus is $500."),
        ("How many seats do I get?", "Five.", "you get Five seats."),
        ("Who signed the lease?", "Ada Okafor.", "Ada Okafor signed the lease."),
        ("default port", "8080.", "default port: 8080."),
        ("Can I cancel?", "Yes.", "you can cancel."),
    ],
)
def test_a_bare_answer_is_read_as_the_statement_that_it_makes(question, answer, statement):
    assert read(answer, question=question).text == statement


def test_a_list_on_one_line_does_not_claim_its_numbers():
    assert read("Valves 3.", "We sell: 1.", "Pumps 2.").text == "Valves"
    assert read("It is in room 3.", "We sell pumps.").text == "It is in room 3."
