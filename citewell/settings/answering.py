"""Who drafts the answers."""

from pydantic import SecretStr

from citewell.settings.section import Section


class AnsweringSettings(Section):
    llm_url: str | None = None
    """An OpenAI-compatible server, ending in `/v1`. Without one, answers are quoted from the sources."""
    llm_model: str | None = None
    """The model to ask for; by default, the one that the server offers."""
    llm_api_key: SecretStr | None = None
    """The key for that server."""
