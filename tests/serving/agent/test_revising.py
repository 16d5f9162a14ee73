import pytest

from serving.agent import revising

TABLES = """\
Database stock (SQLite):
parts(id, name, colour [red, blue], added_on)
loans(part_id -> parts.id, loan_date, borrower) -- Holds only the asker's rows.
staff(name, hire_date)"""


@pytest.mark.parametrize(
    ("sql", "question", "draft"),
    [
        (
            "SELECT id FROM parts WHERE name = 'Hex Bolt' AND colour = 'red'",
            "Is there a hex bolt?",
            "SELECT id FROM parts WHERE name = 'Hex Bolt'",
        ),
        (
            "SELECT COUNT(*) FROM parts WHERE colour IN ('red', 'blue')",
            "How many parts?",
            "SELECT COUNT(*) FROM parts",
        ),
        (
            "SELECT COUNT(*) FROM loans WHERE borrower = ?",
            "How many loans have I?",
            "SELECT COUNT(*) FROM loans",
        ),
        (
            "SELECT 1 FROM loans WHERE part_id IN (SELECT id FROM parts WHERE colour = 'red')",
            "Any loans?",
            "SELECT 1 FROM loans WHERE part_id IN (SELECT id FROM parts)",
        ),
        ("SELECT id FROM parts WHERE name LIKE '%bolt%'", "Which bolts are there?", None),
        ("SELECT id FROM parts WHERE name = 'North'", "The northern one?", None),
        ("SELECT id FROM parts WHERE STRFTIME('%Y', added_on) = '2025' AND id > 3", "This year's?", None),
        ("SELECT id FROM parts WHERE colour = 'red' OR id = 3", "Part 3?", None),
        ("SELECT FROM WHERE 'red", "Anything?", None),
    ],
)
def test_only_conditions_that_nobody_asked_for_are_left_out(sql, question, draft):
    assert revising.without_unasked(sql, question) == draft


def test_a_condition_that_the_model_writes_twice_stays():
    first, second = (f"SELECT id FROM parts WHERE colour = '{each}'" for each in ("red", "blue"))
    assert revising.without_unasked(first, "The crimson ones?", but_in=first) is None
    assert revising.without_unasked(second, "The crimson ones?", but_in=first) == "SELECT id FROM parts"


def test_a_guessed_column_becomes_the_only_one_that_ends_alike():
    assert revising.with_known_columns("SELECT due_date FROM loans", TABLES) == "SELECT loan_date FROM loans"
    assert revising.with_known_columns("SELECT due_date FROM loans, staff", TABLES) is None
    assert revising.with_known_columns("SELECT 1 FROM loans WHERE loan_id = 3", TABLES) is None


def test_the_model_sees_the_tables_that_matter_and_never_its_wrong_query():
    asked = revising.build_prompt("How many?", TABLES, "SELECT wrong FROM loans", None)[-1]["content"]
    assert "loans(" in asked and "parts(" in asked and "SQLite" in asked
    assert "staff" not in asked and "wrong" not in asked
