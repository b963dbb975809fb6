"""Microsoft Fabric."""

from gates.profiles.profile import DbtAdapter, Profile

PROFILE = Profile("fabric", "Microsoft Fabric", sized_text=True, dbt=DbtAdapter(is_base=True))
