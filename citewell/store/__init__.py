"""Postgres, the only truth: who may see what, and the life of collections, documents, jobs and answers."""
