"""Structured answers: an object whose every value carries a checked citation, or is null."""
