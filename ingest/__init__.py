"""Bytes to text, layout and chunks, with no database and no network."""
