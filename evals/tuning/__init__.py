"""Tunes a collection's search on its own data, and measures the result on queries that it has not seen."""
