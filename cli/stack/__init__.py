"""The local stack: Postgres, Valkey, the worker and the API, as processes of this machine."""
