"""Models by name or folder, on the fastest runtime that gives their right output."""

import os

# Both libraries report their use to their makers unless told not to before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

from index.inference.loading import Prepared, is_prepared, load_model, prepare_model, revision_on_disk
from index.inference.model import Model, Task

__all__ = ["Model", "Prepared", "Task", "is_prepared", "load_model", "prepare_model", "revision_on_disk"]
