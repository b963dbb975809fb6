"""SQLite."""

from gates.profiles.profile import Profile

PROFILE = Profile("sqlite", "SQLite", runs_on=("sqlite",), runs_portable=True)
