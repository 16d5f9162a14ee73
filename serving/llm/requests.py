"""What is sent to an OpenAI-compatible server, and what its failures mean to a person."""

import hmac
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

import openai

from citewell.errors import CitewellError, Unavailable
from citewell.records.collection_settings import DEFAULT_LLM
from citewell.settings.answering import AnsweringSettings
from serving.llm.profiles import PROFILES, Profile, request_fields
from serving.llm.reasoning import ReasoningFilter
from serving.llm.replies import Completion, Messages, Overflow, Served

CONNECT_SECONDS = 5
REFUSALS = (openai.BadRequestError, openai.UnprocessableEntityError)
NO_REPLY = (
    "The generator used up its {:,} tokens before it began to answer, as a model that reasons can. "
    "Raise CITEWELL_LLM_{}_TOKENS, or choose a model that reasons less."
)


class Requests:
    def __init__(self, settings: AnsweringSettings, name: str) -> None:
        if settings.llm_url is None:
            raise Unavailable("This needs an LLM: set CITEWELL_LLM_URL.", code="no_llm")
        self._settings, self._name = settings, name
        self._url = settings.llm_url.rstrip("/")
        self._key = settings.llm_api_key.get_secret_value() if settings.llm_api_key else "none"
        self._client = openai.AsyncOpenAI(
            base_url=self._url,
            api_key=self._key,
            timeout=openai.Timeout(settings.llm_timeout, connect=CONNECT_SECONDS),
            max_retries=settings.llm_retries,
        )
        self._cannot_tokenize: Served | None = None

    async def close(self) -> None:
        await self._client.close()

    async def models(self) -> dict[str, int | None]:
        """Each model on offer, with its context length where vLLM or llama.cpp states it."""
        try:
            listed = (await self._client.models.list()).data
        except (openai.NotFoundError, openai.AuthenticationError, openai.PermissionDeniedError) as error:
            if self._settings.llm_model is not None:
                return {}
            if isinstance(error, openai.NotFoundError):
                raise
            raise self.failure(
                "lists no models for this key. Check CITEWELL_LLM_API_KEY, or set CITEWELL_LLM_MODEL."
            ) from error
        return {
            model.id: getattr(model, "max_model_len", None)
            or (getattr(model, "meta", None) or {}).get("n_ctx")
            for model in listed or ()
        }

    async def tokenize(self, served: Served, messages: Messages) -> int | None:
        profile = PROFILES[served.profile]
        if not profile.may_tokenize or served is self._cannot_tokenize:
            return None
        url = self._url.removesuffix("/v1") + "/tokenize"
        body = {"model": served.model, "messages": messages, **profile.extras}
        try:
            reply = await self._client.post(url, cast_to=object, body=body, options={"max_retries": 0})
        except openai.APIStatusError as error:
            if error.status_code not in (404, 405, 501):
                return None
            reply = None
        count: int | None = reply.get("count") if isinstance(reply, dict) else None
        if count is None:
            self._cannot_tokenize = served
        return count

    async def open(
        self,
        model: str,
        profile: Profile,
        messages: Messages,
        max_tokens: int,
        user: str = "",
        **options: Any,
    ) -> Any:
        """The stream of a reply's chunks."""
        salt = hmac.new(self._key.encode(), user.encode(), "sha256").hexdigest()
        said: Any = messages
        return await self._client.chat.completions.create(
            model=model,
            messages=said,
            stream=True,
            stream_options={"include_usage": True},
            extra_body=request_fields(profile, max_tokens, salt, options),
        )

    async def generate(
        self,
        served: Served,
        messages: Messages,
        max_tokens: int,
        user: str,
        options: Mapping[str, Any],
        emit: Callable[[str], None],
    ) -> Completion:
        limit = max_tokens + served.reasoning_tokens
        reasoning = ReasoningFilter(opened=served.opens_reasoning)
        pieces: list[str] = []
        first_tokens: dict[str, float] = {}
        finish, usage = None, None

        def say(piece: str) -> None:
            if piece:
                pieces.append(piece)
                emit(piece)

        chunks = await self.open(served.model, PROFILES[served.profile], messages, limit, user, **options)
        async with chunks:
            async for chunk in chunks:
                usage = chunk.usage or usage
                for choice in chunk.choices or ():
                    finish = choice.finish_reason or finish
                    say(reasoning.add(getattr(choice.delta, "content", None) or ""))
                    if pieces and not first_tokens and choice.logprobs and choice.logprobs.content:
                        first_tokens = {t.token: t.logprob for t in choice.logprobs.content[0].top_logprobs}
        if finish not in ("stop", "length", "eos", "eos_token"):
            raise self.failure(f"broke off its reply{f' ({finish})' if finish else ''}.")
        say(reasoning.end(cut_off=finish == "length"))
        text = "".join(pieces)
        if finish == "length" and not text.strip():
            setting = "REASONING" if served.reasoning_tokens else "REPLY"
            raise Unavailable(NO_REPLY.format(limit, setting), code="no_reply")
        return Completion(
            text=text,
            cut_off=finish == "length",
            prompt_tokens=usage.prompt_tokens if usage else None,
            completion_tokens=usage.completion_tokens if usage else None,
            first_tokens=first_tokens,
        )

    def explain(self, error: Exception) -> CitewellError:
        match error:
            case openai.APITimeoutError():
                return self.failure("did not answer in time. CITEWELL_LLM_TIMEOUT sets how long to wait.")
            case openai.APIConnectionError():
                return self.failure("cannot be reached. Is it running, and is CITEWELL_LLM_URL right?")
            case openai.AuthenticationError():
                return self.failure("refused the key. Check CITEWELL_LLM_API_KEY.")
            case openai.APIStatusError() if _is_overflow(error):
                return Overflow("The prompt is longer than the generator's context.")
            case openai.NotFoundError():
                return self.failure(
                    "has no such route or model. Check CITEWELL_LLM_URL (ends in /v1) and CITEWELL_LLM_MODEL."
                )
            case openai.APIError():
                return self.failure(f"failed: {error.message[:300]}")
        # A reply that isn't this protocol's, or a connection lost midway, raises whatever its parser does.
        return self.failure(f"sent a broken reply ({type(error).__name__}).")

    def failure(self, what: str) -> Unavailable:
        address = urlsplit(self._url).netloc.rpartition("@")[2]
        message = f"The generator (the LLM server at {address}) {what}"
        if self._name != DEFAULT_LLM:
            message += f" This one's address, model and key are under {self._name!r} in CITEWELL_LLMS."
        return Unavailable(message, code="generator_unavailable")


def _is_overflow(error: openai.APIStatusError) -> bool:
    """OpenAI has a code for it. vLLM and llama.cpp say it in words."""
    signs = ("context_length_exceeded", "context length", "context size")
    return error.status_code == 400 and any(sign in error.message for sign in signs)
