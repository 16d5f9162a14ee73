"""Contracts from one template that differ only in party and figures, with questions that name a party.

An answer from the wrong one reads perfectly and is wrong. The parties are invented, and share words.
"""

import json
import random
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from citewell.errors import Invalid

_FIRST = "Alderwick Brightwater Corvane Dunmarrow Eastfold Fenn Granite Harbour Ivel Juniper Kestrel Lumen"
_SECOND = "Logistics Foods Analytics Packaging Marine Textiles Robotics Services"
_FORMS = ("Ltd", "Inc.", "GmbH", "LLC", "")
_STRANGERS = "Morrowgate Nettlefield Oakum Pellucid Quillon Redshank Saltmarsh Tamarisk Umberlee Vantry"
_LAWS = "England Scotland Ireland Delaware Ontario Singapore Sweden Switzerland"

_TEMPLATE = """\
This agreement is made between the Customer and {party} (the "Supplier").

## 1. Term

This agreement runs for an initial term of {term}. It then renews for successive periods of one year.

## 2. Fees and payment

The Customer shall pay the Supplier an annual fee of {fee}. Invoices are payable within {payment} of \
receipt. \
Late payments bear interest at {interest} a year.

## 3. Service levels

The Supplier shall keep the service available for {uptime} of each calendar month. Planned maintenance is \
not counted as downtime.

## 4. Liability

The Supplier's total liability under this agreement is capped at {cap}. Nothing limits its liability \
for fraud.

## 5. Confidentiality

Each party shall keep the other's information secret, and shall use it only to perform this agreement.

## 6. Termination

Either party may terminate this agreement by giving {notice} written notice. Fees for work already done \
remain due.

## 7. Governing law

This agreement is governed by the law of {law}.
"""

_QUESTIONS = {
    "term": ("How long is the initial term of the {} agreement?", "What is {}'s initial term?"),
    "fee": ("What annual fee do we pay {}?", "How much is the annual fee in the contract with {}?"),
    "payment": (
        "Within how many days are invoices from {} payable?",
        "When do we have to pay {}'s invoices?",
    ),
    "interest": (
        "What interest does {} charge on late payments?",
        "What is the interest rate for {}?",
    ),
    "uptime": ("What availability does {} promise?", "What uptime must {} provide?"),
    "cap": ("What is {}'s liability capped at?", "What is the liability cap in the {} contract?"),
    "notice": (
        "How much notice is needed to terminate the {} agreement?",
        "What is the notice period for {}?",
    ),
    "law": ("Which law governs the agreement with {}?", "What is the governing law of the {} contract?"),
}
_LOWER_CASE_SHARE = 0.1


@dataclass(frozen=True)
class Contract:
    id: str
    party: str
    title: str
    text: str
    facts: dict[str, str]


@dataclass(frozen=True)
class Inquiry:
    """`contract` and `answer` are None where the party has no contract."""

    text: str
    contract: str | None = None
    answer: str | None = None


def lookalikes(count: int = 50, seed: int = 0) -> tuple[list[Contract], list[Inquiry]]:
    """Two questions for each contract, and one about an absent party for every two.

    Every other title names its party; the rest have it only in the first line. Half of the absent
    parties are made of words that present ones use, and a tenth of the questions have no capitals.
    """
    chance = random.Random(seed)
    names = [" ".join(pair) for pair in product(_FIRST.split(), _SECOND.split())]
    if not 2 <= count < len(names):
        raise Invalid(f"The number of contracts must be from 2 to {len(names) - 1}, not {count}.")
    chance.shuffle(names)
    contracts = [_contract(number, party, chance) for number, party in enumerate(names[:count], 1)]

    def ask(topic: str, party: str) -> str:
        text = chance.choice(_QUESTIONS[topic]).format(party)
        return text.lower() if chance.random() < _LOWER_CASE_SHARE else text

    inquiries = [
        Inquiry(ask(topic, contract.party), contract.id, contract.facts[topic])
        for contract in contracts
        for topic in chance.sample(list(_QUESTIONS), 2)
    ]
    strangers = [" ".join(pair) for pair in product(_STRANGERS.split(), _SECOND.split())]
    for number in range(count // 2):
        party = chance.choice(names[count:] if number % 2 else strangers)
        inquiries.append(Inquiry(ask(chance.choice(list(_QUESTIONS)), party)))
    return contracts, inquiries


def write_lookalikes(folder: Path, count: int = 50, seed: int = 0) -> None:
    """Write the set in the BEIR layout, with `answers` and `answerable` in each query's metadata."""
    contracts, inquiries = lookalikes(count, seed)
    corpus = [{"_id": contract.id, "title": contract.title, "text": contract.text} for contract in contracts]
    queries = [
        {
            "_id": f"q{number}",
            "text": inquiry.text,
            "metadata": {
                "answers": [inquiry.answer] if inquiry.answer else [],
                "answerable": bool(inquiry.answer),
            },
        }
        for number, inquiry in enumerate(inquiries)
    ]
    judged = [
        f"q{number}\t{inquiry.contract}\t1\n" for number, inquiry in enumerate(inquiries) if inquiry.contract
    ]
    (folder / "qrels").mkdir(parents=True, exist_ok=True)
    (folder / "qrels" / "test.tsv").write_text("".join(["query-id\tcorpus-id\tscore\n", *judged]))
    for name, rows in (("corpus", corpus), ("queries", queries)):
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def _contract(number: int, party: str, chance: random.Random) -> Contract:
    facts = {
        "term": f"{chance.randrange(6, 61)} months",
        "fee": f"${chance.randrange(20, 900) * 500:,}",
        "payment": f"{chance.randrange(10, 91)} days",
        "interest": f"{chance.randrange(10, 90) / 10}%",
        "uptime": f"{chance.randrange(9700, 10000) / 100}%",
        "cap": f"${chance.randrange(10, 400) * 25_000:,}",
        "notice": f"{chance.randrange(14, 181)} days",
        "law": chance.choice(_LAWS.split()),
    }
    in_full = f"{party} {chance.choice(_FORMS)}".strip()
    title = f"Master Services Agreement: {party}" if number % 2 else "Master Services Agreement"
    text = _TEMPLATE.format(**facts | {"party": in_full, "notice": f"{facts['notice']}'"})
    return Contract(f"contract-{number:03}", party, title, text, facts)
