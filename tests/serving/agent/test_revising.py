import pytest

from serving.agent.revising import revise
from serving.tools import Result
from serving.tools.tables import QueryRows

TABLES = """\
Database stock (Postgres):
parts(id, name, colour [red, blue], added_on, unit_price)
loans(part_id -> parts.id, loan_date, borrower) -- Holds only the asker's rows.
staff(name, hire_date)"""
FAILED = Result(output=None, summary="No such column.")
BOLT = "SELECT id FROM parts WHERE name = 'Hex Bolt'"


def found(*rows):
    return Result(
        output=QueryRows(columns=["a"], rows=list(rows), truncated=False, tables=[], notes=[]), summary=""
    )


def revision(sql, result, question="Is there a hex bolt?"):
    return revise(sql, result, question, TABLES, [])


@pytest.mark.parametrize("result", [found(), found([None])])
def test_an_empty_query_loses_a_second_condition_that_nobody_asked_for(result):
    assert revision(f"{BOLT} AND colour IN ('red', 'blue')", result).draft == BOLT


@pytest.mark.parametrize(
    ("sql", "question", "result"),
    [
        (f"{BOLT} AND colour = 'red'", "Is there a hex bolt?", found([3])),
        (f"{BOLT} AND colour = 'red'", "How many hex bolts?", found([0])),
        (f"{BOLT} AND colour = 'red'", "Is there a reddish hex bolt?", found()),
        (f"{BOLT} AND colour <> 'red'", "Is there a hex bolt?", found()),
        (f"{BOLT} OR colour = 'red'", "Is there a hex bolt?", found()),
        (f"{BOLT} AND added_on = '2025-01-01'", "Was a hex bolt added that day?", found()),
        ("SELECT id FROM parts WHERE colour = 'red'", "Welche Teile sind rot?", found()),
        ("SELECT SUM(id) FILTER (WHERE id > 1 AND colour = 'red') FROM parts", "The sum?", found([None])),
    ],
)
def test_any_other_result_stands(sql, question, result):
    assert revision(sql, result, question) is None


@pytest.mark.parametrize(
    ("sql", "draft"),
    [
        ("SELECT COUNT(*) FROM loans WHERE borrower = ?", "SELECT COUNT(*) FROM loans"),
        ("SELECT 1 FROM loans WHERE borrower = (SELECT id FROM users WHERE name = ?)", "SELECT 1 FROM loans"),
        (
            "SELECT 1 FROM parts WHERE id IN (SELECT part_id FROM loans WHERE borrower = ? AND part_id > 3)",
            "SELECT 1 FROM parts WHERE id IN (SELECT part_id FROM loans WHERE part_id > 3)",
        ),
        ("SELECT TO_CHAR(due_date, 'YYYY-MM') FROM loans", "SELECT TO_CHAR(loan_date, 'YYYY-MM') FROM loans"),
        ("SELECT due_date FROM loans, staff", None),
        ("SELECT 1 FROM loans WHERE loan_id = 3", None),
        ("SELECT SUM(cost) AS total_price FROM parts ORDER BY total_price", None),
        ("SELECT FROM WHERE 'red", None),
    ],
)
def test_a_failed_query_has_a_draft_only_where_code_can_tell_what_was_meant(sql, draft):
    assert revision(sql, FAILED).draft == draft


@pytest.mark.parametrize(
    ("reply", "query"),
    [
        (f"Here is the query with the fix:\n```sql\n{BOLT};\n```", BOLT),
        (f"{BOLT}\n\nAND id > 3", f"{BOLT}\n\nAND id > 3"),
        (f"{BOLT} AND colour = 'red'", f"{BOLT} AND colour = 'red'"),
        (f"{BOLT} AND colour = 'blue'", BOLT),
        ("I cannot say with any confidence.", None),
    ],
    ids=["fenced", "in paragraphs", "put back", "made up anew", "prose"],
)
def test_the_reply_is_taken_whole_unless_it_makes_up_new_values(reply, query):
    assert revision(f"{BOLT} AND colour = 'red'", found()).read(reply) == query


def test_the_model_sees_the_tables_that_matter_and_never_its_wrong_query():
    asked = revision("SELECT wrong FROM loans", FAILED, "How many?").prompt()[-1]["content"]
    assert "loans(" in asked and "parts(" in asked and "Postgres" in asked
    assert "staff" not in asked and "wrong" not in asked
