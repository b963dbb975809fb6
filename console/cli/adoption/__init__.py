"""What `rl init` makes of existing data and SQL."""
