"""How the API is reached, and what it accepts."""

from pydantic import SecretStr

from citewell.settings.section import Section


class ServerSettings(Section):
    url: str | None = None
    """The API that commands and eval runs talk to."""
    api_key: SecretStr | None = None
    """The key that commands present."""
    admin_key: SecretStr | None = None
    """The key of the first administrator."""
