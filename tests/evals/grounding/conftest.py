"""A small collection on the stack with the scripted generator."""

import uuid

import pytest
from typer.testing import CliRunner

from cli.main import create_app
from evals.remote import Evals
from tests.evals.grounding.handbook import RECORDS


@pytest.fixture
def evals(llm_admin):
    return Evals(llm_admin)


@pytest.fixture
def handbook(llm_admin):
    """The name of a collection of this test's own. Deleting it stops its runs and its schedule."""
    name = llm_admin.put_collection(f"handbook-{uuid.uuid4().hex[:12]}").name
    llm_admin.upload_records(name, RECORDS)
    llm_admin.wait_for_collection(name)
    yield name
    llm_admin.delete_collection(name)


@pytest.fixture
def citewell(llm_stack):
    def run(*arguments, status=0):
        environment = {"CITEWELL_URL": llm_stack.url, "CITEWELL_API_KEY": llm_stack.key}
        result = CliRunner().invoke(create_app(), list(map(str, arguments)), env=environment)
        assert result.exit_code == status, (result.output, result.exception)
        return result

    return run
