"""What an asker thought of an answer."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Feedback:
    """`correction` is what the answer should have said.

    With `share`, it is sent to the owners of `collections`, and the readers of their suites may see the case.
    """

    rating: Literal["up", "down"]
    comment: str = ""
    correction: str = ""
    share: bool = False
    collections: tuple[str, ...] = ()
