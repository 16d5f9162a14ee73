"""The `citewell` command, and the local stack that it starts."""
