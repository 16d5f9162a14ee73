"""One module per command or group of commands, each with a `register(app)`."""
