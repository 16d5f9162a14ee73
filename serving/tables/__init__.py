"""Spreadsheets as typed tables, and SQL over them."""
