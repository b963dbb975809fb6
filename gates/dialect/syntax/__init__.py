"""A strict reader of queries, which notes what they use and builds no tree.

sqlglot accepts much that no engine does, and forgets how things were spelled. So the allow-list is this grammar:
what DuckDB and PostgreSQL both parse, plus productions that are noted by name (see `allowed/constructs.toml`).

It is frozen. It serves the profiles that have a `Grammar` today, and a new dialect is parsed by sqlglot.
"""
