"""A generated shop, with a database and documents, for measuring the agent as an analyst."""
