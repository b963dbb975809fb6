"""AWS Glue."""

from gates.profiles.profile import Profile

PROFILE = Profile("glue", "AWS Glue", parsed_as="spark", sized_text=True)
