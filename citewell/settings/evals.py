"""Evals."""

from pydantic import Field, SecretStr, field_validator

from citewell.settings.section import Section

JUDGE = r"^(gate|(nli|yesno|llm)(:.+)?)$"


class EvalSettings(Section):
    eval_judge: str = Field(default="gate", pattern=JUDGE)
    """Who judges drafts, unless a suite says: `gate`, or `nli`, `yesno` or `llm`, with `:MODEL` if wanted."""
    eval_webhook_url: SecretStr | None = None
    """Where the workers post each run that regresses, misses a threshold or cannot finish."""

    @field_validator("eval_webhook_url")
    @classmethod
    def _is_http(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("http://", "https://")):
            raise ValueError("it must begin with http:// or https://")
        return url
