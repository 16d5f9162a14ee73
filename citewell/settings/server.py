"""The API."""

from pydantic import Field, PositiveInt, SecretStr

from citewell.errors import Invalid
from citewell.settings.section import Section


class ServerSettings(Section):
    url: str | None = None
    """The API that commands and background jobs talk to."""
    api_key: SecretStr | None = None
    """The key that commands present."""
    admin_key: SecretStr | None = Field(default=None, min_length=1)
    """The key of the first administrator."""
    max_bulk_mb: PositiveInt = 64
    """The largest body that the bulk route accepts."""
    max_bulk_records: PositiveInt = 20_000
    """The most records in one request to the bulk route."""


def required(value: str | None, variable: str) -> str:
    """A setting that the local stack fills in, and that a process started by hand must be given."""
    if value is None:
        raise Invalid(f"Set {variable}, or start everything with `citewell serve`.", code="invalid_setting")
    return value
