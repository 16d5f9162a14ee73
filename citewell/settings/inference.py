"""Running models."""

from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import Field, PositiveInt

from citewell.settings.section import Section


class InferenceSettings(Section):
    cache_dir: Path = Field(default_factory=lambda: platformdirs.user_cache_path("citewell"))
    """Where exported models are kept. Safe to delete."""
    runtime: Literal["auto", "onnx", "torch"] = "auto"
    """`auto` is PyTorch in half precision where CUDA works, and otherwise ONNX Runtime on the CPU."""
    threads: PositiveInt | None = None
    """CPU threads for each model; by default, one for each core that the process may use."""
