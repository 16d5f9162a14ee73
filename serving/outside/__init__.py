"""The tools of outside MCP servers: reaching them, and checking what goes to them and what comes back."""
