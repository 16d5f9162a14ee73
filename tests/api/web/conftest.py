import pytest

from tests.browser import chromium, watched_page


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visitor(browser, stack):
    """A page that no one has signed in to."""
    with watched_page(browser, stack.url) as page:
        yield page


@pytest.fixture
def page(visitor, owner):
    """A page that `owner` has signed in to."""
    assert visitor.request.post("/api/session", data={"key": owner.key}).ok
    return visitor
