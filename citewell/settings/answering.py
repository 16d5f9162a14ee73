"""Answers."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
)
from pydantic_core import from_json
from pydantic_settings import NoDecode

from citewell.records.collection_settings import DEFAULT_LLM, NO_LLM
from citewell.settings.section import Section

LLMProfile = Literal["vllm", "vllm-mistral", "ollama", "openai", "openai-reasoning"]
MOST_SOURCES = 50

_URL = r"^https?://[^/\s]+"
_Name = Annotated[str, Field(pattern=r"^\w[\w.-]{0,63}$")]
_Json = BeforeValidator(lambda given: from_json(given) if isinstance(given, str) else given)


class LLMServer(BaseModel):
    """One of CITEWELL_LLMS. Each field stands in for the variable CITEWELL_LLM_ of that name."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    url: str = Field(pattern=_URL)
    model: str | None = None
    api_key: SecretStr | None = None
    profile: LLMProfile | None = None
    context_tokens: PositiveInt = 4096


class AnsweringSettings(Section):
    llm_url: str | None = Field(default=None, pattern=_URL)
    """An OpenAI-compatible server, ending in `/v1`. Without one, answers are quoted from the sources."""
    llm_model: str | None = None
    """The model to ask for; by default, the one that the server offers."""
    llm_api_key: SecretStr | None = None
    """The key for that server."""
    llm_profile: LLMProfile | None = None
    """Which [fields](../how-to/models.md#servers) that server takes; by default, a probe finds out."""
    llm_timeout: PositiveFloat = 120
    """Seconds that the server may stay silent before a request fails."""
    llm_retries: NonNegativeInt = 2
    """Further tries after a failed connection, a timeout, a 429 or a 5xx, until a reply has begun."""
    llm_context_tokens: PositiveInt = 4096
    """The model's context length, where the server doesn't state it."""
    llm_reply_tokens: PositiveInt = 512
    """The longest answer that the model may write."""
    llm_reasoning_tokens: NonNegativeInt = 4096
    """Further tokens for a model that reasons though it is asked not to, up to half of its context."""
    llm_sources: int = Field(default=8, ge=1, le=MOST_SOURCES)
    """The most passages that go into a prompt, unless a collection's settings say."""
    llms: Annotated[dict[_Name, LLMServer], NoDecode, _Json] = Field(default_factory=dict)
    """LLMs for collections to name, as JSON: `{NAME: {url, model, api_key, profile, context_tokens}}`."""
    reader_model: str = "deepset/roberta-base-squad2"
    """The extractive reader that points at the words of an answer."""
    reader_ranking_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    """The quick cross-encoder that ranks search's hits, and then their sentences."""
    reader_reranking_model: str = "mixedbread-ai/mxbai-rerank-xsmall-v1"
    """The slower cross-encoder that ranks the best five of those hits again."""
    reader_judge_model: str = "google/flan-t5-base"
    """The instruction-tuned model that is asked whether an answer answers its question."""
    answer_weights: Path | None = None
    """Weights from `eval quoting --refit`."""
    mask_credentials: bool = True
    """Keep what looks like a key or a password out of prompts and answers."""
    max_questions: PositiveInt = 64
    """The most questions and checks that one API process has in hand."""
    question_seconds: PositiveFloat | None = None
    """How long a question may take in all: by default 480, or more with the LLM's and the agent's limits."""

    @field_validator("llms")
    @classmethod
    def _names_are_free(cls, llms: dict[str, LLMServer]) -> dict[str, LLMServer]:
        if taken := llms.keys() & {DEFAULT_LLM, NO_LLM}:
            raise ValueError(f"the name {min(taken)!r} has a meaning of its own. Choose another")
        return llms

    @property
    def llm_names(self) -> list[str]:
        return [DEFAULT_LLM] * bool(self.llm_url) + list(self.llms)

    def with_llm(self, name: str) -> Self:
        """These settings with that LLM in the default's place. It never inherits the default's key."""
        if name == DEFAULT_LLM:
            return self
        return self.model_copy(update={f"llm_{field}": value for field, value in self.llms[name]})
