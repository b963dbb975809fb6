"""Turns what a run found into the results of Dry run and Differential."""
