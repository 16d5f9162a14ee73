"""Sources."""

from pydantic import Field, PositiveInt, SecretStr

from citewell.settings.section import Section


class SourceSettings(Section):
    sources_allow: str = ""
    """The folders, private hosts and networks that sources, databases and tools may use, with commas."""
    secret_key: SecretStr | None = Field(default=None, min_length=32)
    """What stored credentials are encrypted with; by default, the file `secret.key` in the home."""
    max_source_items: PositiveInt = 1_000_000
    """The most files that one source may list."""
    max_source_pages: PositiveInt = 10_000
    """The most addresses that are visited on one website."""
