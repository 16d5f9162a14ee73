"""How do the signs for and against a sentence add up to one score, and what score is enough?"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from citewell.errors import Invalid

BUILT_IN = Path(__file__).with_name("calibration.json")
THRESHOLD = 0.5
# A refused sentence's score is scaled by this, which puts it under any threshold and keeps its rank.
_REFUSED = 0.4


@dataclass(frozen=True)
class Signs:
    """The model's log odds, and the shares of the claim's words and word pairs that the sources hold.

    A `refused` claim fails whatever the weights. `contradicted` says what a claim is called if it fails.
    """

    support: float
    words: float
    pairs: float
    refused: bool = False
    contradicted: bool = False


class Calibration(BaseModel):
    """The weights of a logistic score. Left unfitted, the score is the model's own probability."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str | None = None
    support: Annotated[float, Field(gt=0)] = 1
    words: float = 0
    pairs: float = 0
    bias: float = 0
    strict: Annotated[float, Field(ge=THRESHOLD, le=1)] = 0.9

    def score(self, signs: Signs) -> float:
        odds = self.support * signs.support + self.words * signs.words + self.pairs * signs.pairs + self.bias
        return (1 + math.tanh(odds / 2)) / 2 * (_REFUSED if signs.refused else 1)

    def weakest(self, claims: Iterable[Signs]) -> float:
        """A text scores as its weakest claim, and one that claims nothing as zero."""
        return min(map(self.score, claims), default=0.0)


def load_calibration(model: str | None, path: Path | None) -> Calibration:
    """The file's weights if there is one; else the built-in ones, for the model that they were fitted to."""
    try:
        calibration = Calibration.model_validate_json((path or BUILT_IN).read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError, ValidationError) as error:
        raise Invalid(
            f"CITEWELL_CHECKER_CALIBRATION: cannot use {path}: {error}", code="invalid_setting"
        ) from None
    if path is None:
        return calibration if calibration.model == model else Calibration()
    if model is not None and calibration.model != model:
        message = f"CITEWELL_CHECKER_CALIBRATION: {path} was fitted to {calibration.model}, not to {model}."
        raise Invalid(message, code="invalid_setting")
    return calibration
