"""A bounded sample of the sources, led by the SQL that will run on it."""
