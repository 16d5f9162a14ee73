"""Models by name or folder, on the fastest runtime that gives their right output."""

from index.inference.loading import Prepared, is_prepared, load_model, prepare_model
from index.inference.model import Model, Task

__all__ = ["Model", "Prepared", "Task", "is_prepared", "load_model", "prepare_model"]
