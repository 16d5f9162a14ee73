"""Which checker do the settings ask for?"""

from citewell.settings import Settings
from index.inference import Task, load_model
from serving.checking.calibration import load_calibration
from serving.checking.checker import Checker
from serving.checking.entailment import CrossEncoder, Entailment, Judge, YesNo
from serving.llm import LLM


def checker_weights(settings: Settings) -> tuple[str, Task] | None:
    """The model that must be on this machine, which is run in 8 bits. An LLM judge needs none."""
    if settings.checker_kind == "nli":
        return settings.checker_model or "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", "classify"
    if settings.checker_kind == "yesno":
        return settings.checker_model or "google/flan-t5-base", "first_token"
    return None


def load_checker(settings: Settings) -> Checker:
    model: Entailment
    if weights := checker_weights(settings):
        kind = CrossEncoder if settings.checker_kind == "nli" else YesNo
        model = kind(load_model(*weights, settings, int8=True))
    else:
        model = Judge(LLM(settings))
    return Checker(model, load_calibration(weights[0] if weights else None, settings.checker_calibration))
