"""Each rule takes an arm, and gives arms with the same rows between them, or None if it does not fit."""
