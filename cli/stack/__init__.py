"""The local stack: Postgres, Valkey, the worker and the API, as processes of this machine."""

from cli.stack.connection import connect

__all__ = ["connect"]
