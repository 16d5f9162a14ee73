"""How each section of the settings is read."""

from pydantic_settings import BaseSettings, SettingsConfigDict


class Section(BaseSettings):
    """The field `llm_url` is the variable `CITEWELL_LLM_URL`. An empty variable counts as unset."""

    model_config = SettingsConfigDict(
        env_prefix="CITEWELL_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )
