"""The web app."""

from pydantic import Field

from citewell.settings.section import Section


class WebSettings(Section):
    session_hours: float = Field(default=72, gt=0, le=24 * 365)
    """How long a browser stays signed in, unless its key ends sooner."""
