"""The MCP server: the agent's tools with `ask` and `verify`, documents as resources, and a prompt."""
