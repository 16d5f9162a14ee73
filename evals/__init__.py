"""Benchmarks, grounding evals and their reports."""
