import pytest

from tests.api.actions.desk import open_desk
from tests.tool_server import Shop


@pytest.fixture(scope="session")
def opened(llm_stack, llm_admin):
    with Shop() as shop, open_desk(llm_stack, llm_admin, shop) as desk:
        yield desk


@pytest.fixture
def desk(opened, llm):
    """The shop as it first was, untrusted, with `order` marked read-only and `refund` not."""
    opened.reset()
    return opened
