"""Single sign-on, rate limits, leases, retention and telemetry."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveInt, SecretStr

from citewell.settings.section import Section

MAX_DAILY_TOKENS = 10**12


class OperationsSettings(Section):
    oidc_issuer: str | None = None
    """An OpenID Connect provider's issuer URL."""
    oidc_client_id: str | None = None
    """Citewell's client id at that provider."""
    oidc_client_secret: SecretStr | None = None
    """Its secret, unless the client is public."""
    oidc_audience: str | None = None
    """The audience that bearer tokens must have; by default, the client id."""
    oidc_scopes: str = "openid profile email"
    """What sign-in asks the provider for."""
    oidc_name_claim: str = "preferred_username"
    """The claim that names a user when they are first seen. Without it, a verified `email`, or else `sub`."""
    oidc_groups_claim: str = "groups"
    """The claim that lists a user's groups."""
    oidc_groups_always_sent: bool = False
    """Take a token without that claim to mean no groups."""
    oidc_mcp_scopes: str | None = None
    """What MCP hosts are told to ask the provider for; by default, the same as sign-in."""
    oidc_domains: str = ""
    """Admit only people of these domains, with commas: by Google's `hd` claim, or else a verified `email`."""
    oidc_required_claims: str = ""
    """Admit only tokens that have all these claims, with commas, such as `groups=staff`."""
    public_url: str | None = None
    """The address that browsers use, where a proxy hides it."""
    requests_per_minute: PositiveInt = 30_000
    """How many requests one key may make of one API process."""
    daily_tokens: int | None = Field(default=None, ge=0, le=MAX_DAILY_TOKENS)
    """The daily LLM budget of a user who has none of their own; by default, no limit."""
    statement_seconds: float = Field(default=30, ge=0.1, le=86_400)
    """How long Postgres may work on one of a caller's reads."""
    lease_seconds: float = Field(default=30, ge=3, le=3600)
    """How long a dead worker's jobs wait for another."""
    keep_versions_days: NonNegativeFloat | None = None
    """How long a replaced version is kept once no stored answer has seen it; by default, for ever."""
    keep_answers_days: NonNegativeFloat | None = None
    """How long answers, conversations and surveys are kept; by default, for ever."""
    keep_traces_days: NonNegativeFloat | None = None
    """How long an answer's passages, prompt and draft are kept; by default, as long as the answer."""
    keep_audit_days: NonNegativeFloat | None = None
    """How long the audit log is kept; by default, for ever."""
    keep_usage_days: PositiveInt | None = None
    """For how many days before today usage is kept; by default, for ever."""
    otlp_endpoint: str | None = None
    """An OTLP/HTTP collector for traces, such as `http://127.0.0.1:4318`. Without one, none is sent."""
    otlp_text: bool = False
    """Put questions, drafts and tool arguments in exported traces."""
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    """The least that is logged."""
