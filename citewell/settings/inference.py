"""Where and how models run."""

from pathlib import Path

import platformdirs
from pydantic import Field

from citewell.settings.section import Section


class InferenceSettings(Section):
    cache_dir: Path = Field(default_factory=lambda: platformdirs.user_cache_path("citewell"))
    """Where exported models are kept. Safe to delete."""
