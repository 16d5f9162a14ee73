"""Who judges eval runs, and who hears of one that fails."""

from pydantic import HttpUrl, Secret

from citewell.settings.section import Section


class EvalSettings(Section):
    judge_model: str | None = None
    """The checker that judges drafts in grounding evals, by name or folder; by default, the gate itself."""
    eval_webhook_url: Secret[HttpUrl] | None = None
    """Where the workers post each run that regresses, misses a threshold or cannot finish."""
