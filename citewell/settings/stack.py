"""Where the local stack keeps its things, and which servers stand in for its own."""

import os
from pathlib import Path

import platformdirs
from pydantic import Field

from citewell.settings.section import Section


class StackSettings(Section):
    home: Path = Field(
        default_factory=lambda: (
            Path("/var/lib/citewell") if os.geteuid() == 0 else platformdirs.user_data_path("citewell")
        )
    )
    """Where the local stack keeps its programs, data, indexes and logs."""
    database_url: str | None = None
    """A Postgres server with pgvector, to use instead of the local one."""
    broker_url: str | None = None
    """A Valkey or Redis server, to use instead of the local one."""
