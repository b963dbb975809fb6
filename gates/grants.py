"""Which tables someone may see."""

from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Grants:
    """Shell-style patterns of table names, such as `raw.*`. No pattern, no table."""

    patterns: tuple[str, ...] = ()

    def allows(self, table: str) -> bool:
        # Exact case: `raw.*` must not open a different schema called "RAW".
        return any(fnmatchcase(table, pattern) for pattern in self.patterns)


EVERYTHING = Grants(("*",))
