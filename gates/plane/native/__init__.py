"""Data from a database, read as its owner reads it; and what is unchecked where an engine cannot."""
