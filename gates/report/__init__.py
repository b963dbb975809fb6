"""Frozen results. Field names are the report's JSON keys: add with a default, never rename."""
