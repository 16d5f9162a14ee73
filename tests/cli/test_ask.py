"""`ask --agent` and `ask --schema`, against the scripted generator."""

import json
import uuid

import pytest
from typer.testing import CliRunner

from cli.main import create_app

FACT = "The monthly rent is 900 euros."


@pytest.fixture
def ask(llm_stack, llm_admin):
    name = llm_admin.put_collection(f"lease-{uuid.uuid4().hex[:12]}").name
    llm_admin.wait(llm_admin.upload(name, FACT.encode(), name="lease.txt"))
    environment = {"CITEWELL_URL": llm_stack.url, "CITEWELL_API_KEY": llm_stack.key}

    def run(*options, status=0):
        command = ["ask", "What is the monthly rent?", "-c", name, *map(str, options)]
        result = CliRunner().invoke(create_app(), command, env=environment)
        assert result.exit_code == status, (result.output, result.exception)
        return result

    return run


def test_the_agent_shows_its_steps_before_its_cited_answer(llm, ask):
    llm.play(json.dumps({"tool": "finish"}), FACT)
    result = ask("--agent")
    assert "Step 1: search" in result.stderr
    assert result.stdout.startswith(f"“{FACT}” [1]")
    assert "it asks as the collection" in ask("--agent", "--each", status=2).stderr


def test_a_schema_file_gives_cited_values(llm, ask, tmp_path):
    schema = {"type": "object", "properties": {"monthly_rent": {"type": "number"}}}
    (tmp_path / "schema.json").write_text(json.dumps(schema), "utf-8-sig")
    llm.play(json.dumps({"monthly_rent": 900}))
    printed = ask("--schema", tmp_path / "schema.json").stdout
    assert printed.startswith("monthly_rent: 900 [1]\n\n[1] lease.txt"), printed
