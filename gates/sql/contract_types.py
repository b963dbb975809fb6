"""Whether dbt takes a column's type for the one in its contract."""

from gates.profiles import profile_of
from gates.profiles.types import spellings, synonyms_of
from gates.sql.types import NUMBERS, Family, SqlType


def is_exact(found: SqlType | None, wanted: SqlType | None, dialect: str) -> bool | None:
    if found is None or wanted is None:
        return None
    if found.family is wanted.family is Family.ARRAY:
        return is_exact(found.element, wanted.element, dialect)
    adapter = profile_of(dialect).dbt
    if not adapter.contract_types_known:
        # Warehouses differ in which numbers they tell apart.
        numbers = {found.family, wanted.family} <= NUMBERS
        return (str(found) == str(wanted) or None) if numbers or found.family is wanted.family else False
    if found.family is not wanted.family:
        return None if Family.NUMBER in (found.family, wanted.family) else False
    if found.family is Family.TEXT or (found.family is Family.DECIMAL and adapter.contract_ignores_sizes):
        return True
    if found.name is None or wanted.name is None or "decimal" in (found.name, wanted.name):
        return found.family in (Family.BOOLEAN, Family.DATE, Family.UUID, Family.INTERVAL) or None
    return _spelled(found.name, dialect) == _spelled(wanted.name, dialect)


def _spelled(name: str, dialect: str) -> str:
    name = synonyms_of(dialect).get(name, name)
    if profile_of(dialect).dbt.contract_ignores_sizes:
        name = name.partition("(")[0]
    spelling = spellings().get(name)
    return spelling.in_contracts.get(dialect, name) if spelling else name
