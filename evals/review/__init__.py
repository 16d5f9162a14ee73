"""The owner's review of a collection: what went wrong, and the steps from there to a fix."""
