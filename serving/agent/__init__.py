"""The agent: a loop that gathers sources with tools, then an answer through the usual check."""
