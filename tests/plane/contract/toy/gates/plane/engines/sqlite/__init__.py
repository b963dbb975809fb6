"""A toy engine, for tests. Its decimals and dates are only text."""
