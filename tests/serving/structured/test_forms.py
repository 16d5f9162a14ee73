"""Which schemas are taken, how their blanks are asked about, and when a quote holds a value."""

import datetime
from typing import Literal

import pydantic
import pytest

from citewell import Invalid
from serving.structured.forms import blanks, read_schema
from serving.structured.leads import word_leads
from serving.structured.values import spelling


def form(**properties):
    return read_schema({"type": "object", "properties": properties})


def test_a_pydantic_model_is_read_as_it_comes():
    class Party(pydantic.BaseModel):
        name: str
        role: Literal["buyer", "seller"] | None = None

    class Contract(pydantic.BaseModel):
        startDate: datetime.date
        notice_days: int | None = pydantic.Field(None, ge=0, description="The notice period.")
        parties: list[Party]

    assert [
        (blank.question(), blank.type) for blank in blanks(read_schema(Contract.model_json_schema()))
    ] == [
        ("What is the start date?", "string"),
        ("What is the notice period?", "integer"),
        ("What are the parties?", "string"),
        ("What is the role?", "string"),
    ]


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"type": "string"}, "must describe an object"),
        ({"type": "objekt"}, "is no JSON schema"),
        ({"properties": {"a": {"type": "string", "pattern": "(a+)+$"}}}, "at 'a' uses `pattern`"),
        ({"properties": {"a": {"type": ["string", "number"]}}}, "needs one `type`"),
        ({"properties": {"a": True}}, "must be one type"),
        ({"properties": {"a": {"$ref": "other.json"}}}, "one of its own"),
        (
            {"$defs": {"n": {"properties": {"a": {"$ref": "#/$defs/n"}}}}, "$ref": "#/$defs/n"},
            "nested more than",
        ),
        ({"properties": {f"a{n}": {"type": "string"} for n in range(33)}}, "more than 32 values"),
        ({"description": "x" * 20_000}, "longer than"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(schema, cause):
    with pytest.raises(Invalid, match=cause):
        read_schema(schema)


@pytest.mark.parametrize(
    ("question", "names", "asked"),
    [
        ("Extract the key terms.", ["price"], "What is the price?"),
        (
            "Give me the details of the annual plan.",
            ["price", "seats"],
            "What is the price of the annual plan?",
        ),
        ("What are the price and the seats?", ["price", "seats"], "What is the price?"),
        ("How much notice is due?", ["days"], "How much notice is due?"),
        ("How much notice is due?", ["price"], "What is the price?"),
    ],
)
def test_a_blank_is_asked_of_what_the_question_is_about(question, names, asked):
    each = list(blanks(form(**{name: {"type": "number"} for name in names})))
    assert word_leads(each, question, is_narrowed=False)[each[0]].question == asked


@pytest.mark.parametrize(
    ("name", "schema", "value", "quote", "spelled"),
    [
        ("term_months", {"type": "integer"}, 24, "The term is two years.", "two years"),
        ("term_months", {"type": "integer"}, 2, "The term is two years.", None),
        ("fee", {"type": "number"}, 2500000, "It pays $2.5 million.", "$2.5 million"),
        ("fee", {"type": "number"}, 250, "It pays $2,500.", None),
        ("start", {"type": "string", "format": "date"}, "2025-03-01", "From 1 March 2025.", "1 March 2025"),
        ("start", {"type": "string", "format": "date"}, "2025-03-01", "From 01/03/2025.", None),
        ("law", {"type": "string"}, "new york", "New York law governs.", "new york"),
        ("law", {"type": "string"}, "Ork", "New York law governs.", None),
    ],
)
def test_a_quote_holds_a_value_however_it_spells_it(name, schema, value, quote, spelled):
    assert spelling(form(**{name: schema})[name], value, quote) == spelled
