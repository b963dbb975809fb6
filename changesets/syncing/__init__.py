"""Keeps what is stored in step with the repository."""
