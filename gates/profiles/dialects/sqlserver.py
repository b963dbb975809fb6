"""SQL Server."""

from gates.profiles.profile import DbtAdapter, Profile

PROFILE = Profile("sqlserver", "SQL Server", parsed_as="tsql", sized_text=True, dbt=DbtAdapter(is_base=True))
