"""The OpenAI-compatible API: its words for Citewell's collections, documents, search and checked answers."""
