"""Citewell: answers from your documents, every sentence checked against the span it cites."""
