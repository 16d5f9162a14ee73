"""A collection's settings as requests give them."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from api.fields import Body, Text
from citewell.errors import Invalid
from citewell.records.collection_settings import DEFAULT_LLM, NO_LLM
from citewell.records.search import Mode
from citewell.settings import Settings
from citewell.settings.answering import MOST_SOURCES

MAX_INSTRUCTION_CHARACTERS = 1000

Passages = Annotated[int, Field(ge=1, le=MOST_SOURCES)]
LLMName = Annotated[Text, Field(max_length=64)]
Instructions = Annotated[Text, Field(max_length=MAX_INSTRUCTION_CHARACTERS), AfterValidator(str.strip)]


class SettingsFields(Body):
    """A setting that is left out is kept, and null restores its default."""

    mode: Mode | None = None
    """How it is searched, for questions too. By default, `hybrid`."""
    rerank: bool | None = None
    """Have a cross-encoder reorder the best hits; by default, as CITEWELL_RERANK says."""
    passages: Passages | None = None
    """The most passages that an answer is drafted from; by default, CITEWELL_LLM_SOURCES."""
    strict: bool | None = None
    """Check every answer against the strict threshold, and show no sentence that fails."""
    llm: LLMName | None = Field(default=None, examples=[None])
    """The one LLM that its text is sent to: a name from `/api/llms`, or `none` to answer with quotes."""
    instructions: Instructions | None = Field(default=None, examples=["Be brief and formal."])
    """On the tone and language of what an LLM writes, which is checked all the same."""

    def changes(self, settings: Settings) -> dict[str, Any]:
        """The settings that were given."""
        known = [DEFAULT_LLM, *settings.llms, NO_LLM]
        if self.llm not in (None, *known):
            raise Invalid(
                f"There is no LLM {self.llm!r}. Choose from {', '.join(known)}.", code="unknown_llm"
            )
        return self.model_dump(exclude_unset=True) | ({"llm": None} if self.llm == DEFAULT_LLM else {})
