"""Where in the SQL a difference or a failure likely comes from. It looks at the text, never at a row."""
