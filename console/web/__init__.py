"""What stands around every request: headers, limits, health, metrics and sign-in."""
