"""Warm subprocesses that can be killed, for everything that parses or runs an author's text."""
