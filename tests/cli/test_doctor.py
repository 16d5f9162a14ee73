import json

import pytest
from typer.testing import CliRunner

from cli.main import create_app
from tests.scripted_llm import Reply, ScriptedLLM


def doctor(**variables):
    env = {f"CITEWELL_{name.upper()}": str(value) for name, value in variables.items()}
    result = CliRunner().invoke(create_app(), ["doctor", "--json"], env=env, catch_exceptions=False)
    report = json.loads(result.stdout)
    assert result.exit_code == (0 if report["ok"] else 1)
    return report["ok"], {
        check["name"]: f"{check['status']}: {check['detail']}" for check in report["checks"]
    }


def test_a_new_machine_is_healthy_and_is_left_as_it_was(home):
    ok, checks = doctor(home=home, programs_dir=home / "programs", cache_dir=home / "cache")
    assert ok
    assert checks["database"].startswith("warning: postgresql 18 is downloaded on first need")
    assert checks["models"].startswith("warning")
    assert "not running" in checks["server"]
    assert list(home.iterdir()) == []


def test_a_running_stack_is_described_without_its_secrets(stack):
    result = stack.run("doctor")
    assert result.returncode == 0
    assert "PostgreSQL 18 with pgvector" in result.stdout
    assert stack.url in result.stdout
    assert stack.key not in result.stdout


def test_an_llm_that_the_running_server_lacks_is_pointed_out(stack):
    server = {"url": stack.url, "api_key": stack.key}
    assert doctor(**server)[1]["answers"] == "ok: quoted, as the server has no LLM"
    with ScriptedLLM("unused") as llm:
        found = doctor(**server, llm_url=llm.url)[1]["answers"]
    assert found.startswith("warning: The server was started without this CITEWELL_LLM_URL.")


def test_a_wrong_key_is_an_error(stack):
    ok, checks = doctor(url=stack.url, api_key="wrong")
    assert not ok
    assert checks["server"].startswith("error")


@pytest.mark.parametrize(
    ("variables", "check", "words"),
    [
        ({"threads": "many"}, "settings", "error: CITEWELL_THREADS"),
        ({"llm_ulr": "x"}, "settings", "Did you mean CITEWELL_LLM_URL?"),
        ({"home": __file__}, "home", "error: "),
        ({"database_url": "hunter2"}, "database", "error: CITEWELL_DATABASE_URL is not"),
        ({"broker_url": "hunter2"}, "broker", "error: CITEWELL_BROKER_URL is not"),
    ],
)
def test_a_bad_setting_is_named(variables, check, words):
    _, checks = doctor(**variables)
    assert words in checks[check]
    assert "hunter2" not in checks[check]


def test_the_generator_must_write_something():
    with ScriptedLLM("unused") as llm:
        assert doctor(llm_url=llm.url)[1]["generator"].startswith("ok")
        llm.probe = Reply("the engine is dead", status=500)
        assert "the engine is dead" in doctor(llm_url=llm.url)[1]["generator"]
    assert doctor(llm_url=llm.url)[1]["generator"].startswith("error")
