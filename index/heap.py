"""Gives freed memory back to the system."""

import ctypes


def release_freed_memory() -> None:
    """glibc keeps the pages of what was freed until it is told not to."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
