"""Small tools that know nothing of SQL."""
