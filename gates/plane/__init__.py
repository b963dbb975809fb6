"""Beside the data: the only code that sees a row."""
