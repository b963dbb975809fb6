"""MariaDB."""

from gates.profiles.profile import Profile

PROFILE = Profile("mariadb", "MariaDB", parsed_as="mysql", sized_text=True)
