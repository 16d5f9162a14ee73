"""The Celery app: the steps of ingest, other background jobs, and the schedule."""
