"""The limits on reading a file."""

from citewell.settings.section import Section


class ParsingSettings(Section):
    max_upload_mb: int = 256
    """The largest file that is accepted."""
