"""The policy: its language, and the ruling that it gives on an impact."""
