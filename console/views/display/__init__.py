"""Values laid out for templates. Nothing here reads the database or decides anything."""
