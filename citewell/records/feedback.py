"""What an asker thought of an answer."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Feedback:
    """`correction` is what the answer should have said. With `share`, a suite's readers may see the case."""

    rating: Literal["up", "down"]
    comment: str = ""
    correction: str = ""
    share: bool = False
