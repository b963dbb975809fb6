"""Resolves every name in a statement. `statement.bind` is the way in."""
