"""Outside tools and actions."""

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from citewell.settings.section import Section


class Command(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    command: str
    args: list[str] = []
    env: dict[str, str] = Field(default={}, repr=False)


class ToolSettings(Section):
    tool_commands: dict[str, Command] = Field(default_factory=dict)
    """The stdio MCP servers that may be registered: `{"NAME": {"command": …, "args": […], "env": {…}}}`."""
    tool_seconds: PositiveFloat = 30
    """How long a tool server has to list its tools, and again to answer a call."""
    tool_result_characters: int = Field(default=4000, ge=100, le=100_000)
    """How much of an outside tool's result is kept."""
    action_minutes: PositiveFloat = 60
    """How long a proposed action waits for its approval."""
