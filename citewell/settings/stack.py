"""The local stack."""

import os
from pathlib import Path

import platformdirs
from pydantic import Field, field_validator

from citewell.settings.section import Section


class StackSettings(Section):
    home: Path = Field(
        default_factory=lambda: (
            Path("/var/lib/citewell") if os.geteuid() == 0 else platformdirs.user_data_path("citewell")
        )
    )
    """Where the local stack keeps its programs, data, indexes and logs."""
    programs_dir: Path | None = None
    """Where Postgres, Valkey, Tesseract and rclone are installed, if not in the home."""
    conda_channel: str = "conda-forge"
    """Where those programs come from: conda-forge, or the URL of a mirror of it."""
    database_url: str | None = None
    """A Postgres server with pgvector, to use instead of the local one."""
    broker_url: str | None = None
    """A Valkey or Redis server, to use instead of the local one."""
    vllm_executable: str = "vllm"
    """The program that `serve --vllm` runs."""
    vllm_gpu_share: float = Field(default=0.75, gt=0, le=1)
    """The share of GPU memory that vLLM may take. The rest is for the embedder, the checker and FAISS."""
    vllm_args: str = ""
    """More options for `vllm serve`, quoted as in a shell. They override Citewell's."""

    @field_validator("home", "programs_dir")
    @classmethod
    def _anchored(cls, folder: Path | None) -> Path | None:
        return folder and folder.expanduser().absolute()
