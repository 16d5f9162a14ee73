"""Applies the settings of a question's collections: how strictly to check, and which LLM may read what."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from citewell.errors import Unavailable
from citewell.records.answers import Question
from citewell.records.collection_settings import DEFAULT_LLM, NO_LLM, CollectionSettings
from citewell.settings.answering import AnsweringSettings
from serving.llm import LLM
from serving.writing.writer import Writer

NOT_FLAGGED = "The collection is strict, so any sentence that fails its check is withheld, not flagged."
NOT_READ = "The LLM was given nothing from {}, whose settings do not name it. Ask that alone for its answer."


@dataclass(frozen=True)
class Choices:
    """The `settings` of each collection that is `asked`, and the server's `llms`, both by name."""

    asked: Question
    settings: Mapping[str, CollectionSettings]
    llms: Mapping[str, LLM]
    server: AnsweringSettings

    @property
    def question(self) -> Question:
        """As strict as the strictest of the request and its collections."""
        asked, is_strict = self.asked, any(each.strict for each in self.settings.values())
        limits = [asked.most_passages, *(each.passages for each in self.settings.values())]
        return replace(
            asked,
            strict=asked.strict or is_strict,
            unsupported="withhold" if is_strict else asked.unsupported,
            most_passages=min(filter(None, limits), default=None),
        )

    @property
    def notices(self) -> tuple[str, ...]:
        return () if self.question.unsupported == self.asked.unsupported else (NOT_FLAGGED,)

    @property
    def share_an_llm(self) -> bool:
        return len(set(map(self._llm_name, self.settings.values()))) <= 1

    @property
    def share_a_writer(self) -> bool:
        return self.share_an_llm and len({each.instructions for each in self.settings.values()}) <= 1

    def among(self, collections: Collection[str]) -> "Choices":
        return replace(self, settings={k: each for k, each in self.settings.items() if k in collections})

    def writer(self, lead: str | None = None) -> Writer | None:
        """That of the collection `lead`, or else the one that all share. None where answers are quoted."""
        if lead is None and not self.share_an_llm:
            return None
        own = self.settings[lead] if lead else next(iter(self.settings.values()), CollectionSettings())
        if (name := self._llm_name(own)) == NO_LLM:
            return None
        if name not in self.llms:
            raise Unavailable(
                f"A collection's settings name the LLM {name!r}, which CITEWELL_LLMS no longer has. "
                "Its owner can choose another.",
                code="no_llm",
            )
        depth = own.passages or self.server.llm_sources
        return Writer(
            self.llms[name],
            self.server,
            depth=min(depth, self.question.most_passages or depth),
            instructions=own.instructions if lead or self.share_a_writer else "",
            barred={key for key, each in self.settings.items() if self._llm_name(each) != name},
        )

    def _llm_name(self, settings: CollectionSettings) -> str:
        name = settings.llm or DEFAULT_LLM
        return NO_LLM if name == DEFAULT_LLM and name not in self.llms else name
