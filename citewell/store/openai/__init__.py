"""Collections and documents as OpenAI's API sees them, and the few things that only it has."""
