from contextlib import ExitStack

import openai
import pytest


@pytest.fixture
def openai_for(stack):
    """Gives the official client for one of `new_user`'s users. It checks every reply against its types."""
    with ExitStack() as opened:

        def create(user):
            client = openai.OpenAI(
                base_url=f"{stack.url}/v1",
                api_key=user.key,
                max_retries=0,
                http_client=openai.DefaultHttpxClient(trust_env=False),
                _strict_response_validation=True,
            )
            return opened.enter_context(client)

        yield create


@pytest.fixture
def client(openai_for, owner):
    return openai_for(owner)


@pytest.fixture
def stocked(client):
    """Makes a vector store of `{file name: text}`, and gives it with the files' ids by name."""

    def create(texts, attributes=None):
        store = client.vector_stores.create()
        ids = {
            name: client.files.create(file=(name, text.encode()), purpose="assistants").id
            for name, text in texts.items()
        }
        files = [{"file_id": ids[name], "attributes": (attributes or {}).get(name)} for name in texts]
        batch = client.vector_stores.file_batches.create_and_poll(store.id, files=files, poll_interval_ms=100)
        assert batch.file_counts.completed == len(texts)
        return store, ids

    return create
