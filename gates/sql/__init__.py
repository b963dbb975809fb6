"""Parsing, positions, name binding and types: done once, and shared by the gates and impact."""
