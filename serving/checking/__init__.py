"""The grounding check: is this sentence supported by these sources, and by which of their sentences?"""

from serving.checking.checker import Checker
from serving.checking.loading import checker_weights, load_checker
from serving.checking.outline import Evidence

__all__ = ["Checker", "Evidence", "checker_weights", "load_checker"]
