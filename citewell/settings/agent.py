"""Conversations, the agent and SQL."""

from pydantic import Field, PositiveFloat, PositiveInt

from citewell.settings.section import Section


class AgentSettings(Section):
    history_tokens: PositiveInt = 1000
    """How much of a conversation the LLM sees when it rewrites a follow-up."""
    agent_steps: PositiveInt = 8
    """The most tool calls for one question, refused ones included."""
    agent_seconds: PositiveFloat = 120
    """How long the agent may look before it must answer from what it has."""
    agent_tokens: PositiveInt = 32_000
    """The most prompt and reply tokens that it may spend on choosing its steps."""
    table_cells: PositiveInt = 5_000_000
    """The most cells in a spreadsheet that becomes tables, and in the tables of one query."""
    sql_seconds: PositiveFloat = 10
    """How long a SQL query may run."""
    sql_memory_mb: int = Field(default=1024, ge=256)
    """How much memory a SQL query may take, with its tables."""
    sql_rows: PositiveInt = 100
    """The most rows that a SQL query gives."""
