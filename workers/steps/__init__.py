"""One module per kind of job, each with a `STEP`."""
