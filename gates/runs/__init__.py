"""Runs as leased rows, and the planes that they go to. With `gates.models`, all of this package that needs Django."""
