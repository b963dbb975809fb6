"""Runs a job's models on the engines."""
