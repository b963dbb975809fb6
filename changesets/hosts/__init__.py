"""The only code that calls a git host's API. It imports no Django."""
