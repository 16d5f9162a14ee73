"""Requests generated from the API's own description, valid and not, never get a 5xx.

They are the same each time. Set CITEWELL_TEST_EXAMPLES to try more for each route.
"""

import os

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.api.test_walk import ADMINISTRATORS, ROUTES, prepare
from tests.api.world import World

EXAMPLES = int(os.environ.get("CITEWELL_TEST_EXAMPLES", "6"))

schemathesis.serializer.alias("application/x-ndjson", "text/plain")


@pytest.fixture(scope="module")
def world(llm_stack, llm_admin):
    with World(llm_stack, llm_admin) as made:
        yield made


def test_no_request_gets_a_server_error(world):
    description = world.send("no key", "GET", "/openapi.json")
    # Sources, databases and tool servers have addresses to fetch, and `send` replaces them.
    assert '"format":"uri' not in description.text
    schema = schemathesis.openapi.from_dict(description.json())
    tried = {result.ok().label: fuzz(world, result.ok()) for result in schema.get_all_operations()}
    assert len(tried) > len(ROUTES) // 2
    assert {route: failures[0] for route, failures in tried.items() if failures} == {}


def fuzz(world, operation):
    """Each request goes to a real thing's path as its owner, and to a generated path as an outsider."""
    for_admin = ROUTES[operation.label].statuses == ADMINISTRATORS
    real_path, failures = prepare(world, operation.label)["path"], []

    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]))
    def send(case):
        if isinstance(case.body, dict) and "/api/collections/" in case.path:
            # The one would download a model, and the other give the collection away.
            case.body = {name: value for name, value in case.body.items() if name not in ("model", "owner")}
        if isinstance(case.body, dict) and "location" in case.body:
            case.body = case.body | {"location": world["folder"]}
        if isinstance(case.body, dict) and "url" in case.body and "/databases/" in case.path:
            case.body = case.body | {"url": world["database_url"]}
        if isinstance(case.body, dict) and "url" in case.body and "/api/tool-servers/" in case.path:
            case.body = case.body | {"url": world["shop"].url}
        targets = {"admin" if for_admin else "owner": {"url": world.stack.url + real_path}}
        for who, target in (targets | ({"outsider": {}} if case.path_parameters else {})).items():
            key = {"Authorization": f"Bearer {world.keys[who]}"}
            request = case.as_transport_kwargs(world.stack.url, headers=key) | target
            assert request["url"].startswith(f"{world.stack.url}/")
            response = requests.request(**request, allow_redirects=False, timeout=120)
            if response.status_code >= 500:
                failures.append((response.request.url, response.request.body, response.text))

    send()
    return failures
