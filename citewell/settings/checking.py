"""The checker."""

from pathlib import Path
from typing import Literal

from citewell.settings.section import Section


class CheckingSettings(Section):
    checker_kind: Literal["nli", "yesno", "llm"] = "nli"
    """An inference cross-encoder, a seq2seq model asked yes or no, or the LLM at `CITEWELL_LLM_URL`."""
    checker_model: str | None = None
    """The `nli` or `yesno` model, by name or folder. By default, a DeBERTa-v3-large or flan-t5-base."""
    checker_calibration: Path | None = None
    """Weights written by `citewell eval checker --refit`, to use in place of the built-in ones."""
