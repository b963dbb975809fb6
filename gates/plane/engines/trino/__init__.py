"""The Trino engine."""
