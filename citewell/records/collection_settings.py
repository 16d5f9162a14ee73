"""How a collection is searched and answered from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from citewell.records.search import Mode

DEFAULT_LLM = "default"
"""The name of the LLM at CITEWELL_LLM_URL."""
NO_LLM = "none"
"""As an LLM's name: answers are quoted, and no text is sent anywhere."""


@dataclass(frozen=True, kw_only=True)
class CollectionSettings:
    """None leaves a setting to the server."""

    mode: Mode = "hybrid"
    rerank: bool | None = None
    passages: int | None = None
    """The most passages that an answer is drafted from."""
    strict: bool = False
    llm: str | None = None
    """The one LLM that the collection's text is sent to."""
    instructions: str = ""
    """On the tone and language of what an LLM writes, which is checked all the same."""

    def changed(self, changes: Mapping[str, Any]) -> "CollectionSettings":
        """A change to None restores the default."""
        default = CollectionSettings()
        given = {name: getattr(default, name) if new is None else new for name, new in changes.items()}
        return replace(self, **given)


@dataclass(frozen=True, kw_only=True)
class Variant:
    """Something to try on a collection: other `settings`, another embedder as `model`, or both."""

    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    model: str | None = None
    generation: int | None = field(default=None, compare=False)
    """The one that the trial built for `model`."""

    @property
    def needs_owner(self) -> bool:
        """Whether it embeds the collection again, relaxes the check, or sends the text to another LLM."""
        is_laxer = not self.settings.get("strict", True)
        return bool(self.model) or is_laxer or self.settings.get("llm", NO_LLM) != NO_LLM


@dataclass(frozen=True, kw_only=True)
class ConfiguredLLM:
    """An LLM that a collection may name. `model` is None where its server decides."""

    name: str
    model: str | None


def shared_mode(settings: Iterable[CollectionSettings]) -> Mode:
    """One ranking has one mode, and hybrid search finds what either of the others would."""
    modes = {each.mode for each in settings}
    return modes.pop() if len(modes) == 1 else "hybrid"
