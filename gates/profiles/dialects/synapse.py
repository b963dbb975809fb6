"""Azure Synapse."""

from gates.profiles.profile import Profile

PROFILE = Profile("synapse", "Azure Synapse", parsed_as="tsql", sized_text=True)
