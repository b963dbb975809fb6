"""CSV files as people save them. What is ambiguous is refused with the setting that settles it, never guessed."""
