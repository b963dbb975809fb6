"""Which tables someone may see."""

import re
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


def is_several_patterns(pattern: str) -> bool:
    """A table's name has a space or a comma only inside quotes, so such a pattern would match no table."""
    return bool(re.search(r"[\s,;|]", re.sub(r'"[^"]*"?', "", pattern)))
