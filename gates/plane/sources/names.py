"""Names as data stores them, and as people type them in SQL."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence, Set

# PostgreSQL cuts longer names silently. This leaves room for a suffix.
_MAX_NAME_BYTES = 59
_SIGNS = str.maketrans({"%": " percent ", "#": " number ", "'": None, "’": None})


def sql_name(stored: str) -> str:
    """`Order ID` is `order_id`. A name that SQL takes as it stands is only folded, so SQL that uses it still binds."""
    name = unicodedata.normalize("NFKC", stored).strip().lower()
    if not re.fullmatch(r"\w+", name):
        name = re.sub(r"[\W_]+", "_", name.translate(_SIGNS)).strip("_")
    name = name.encode(errors="replace")[:_MAX_NAME_BYTES].decode(errors="ignore")
    return f"_{name}" if name[:1].isdigit() else name


def sql_names(stored: Iterable[str]) -> list[str]:
    """One distinct name for each cell of a header."""
    names: dict[str, None] = {}
    for position, cell in enumerate(stored, 1):
        name = first = sql_name(cell) or f"column_{position}"
        repeat = 1
        while name in names:
            repeat += 1
            name = f"{first}_{repeat}"
        names[name] = None
    return list(names)


class Names:
    """Finds declared names among stored ones. With `exact`, only case may differ; else spacing and signs too."""

    def __init__(self, stored: Sequence[str], exact: bool = False) -> None:
        self._stored, self._ways = tuple(stored), _WAYS[:2] if exact else _WAYS
        self._spellings: dict[int, dict[str, list[int]]] = {}

    def find(self, name: str) -> list[int]:
        """The positions of the closest spelling. More than one means that there is no telling which is meant."""
        for way, (spell, _) in enumerate(self._ways):
            if (key := spell(name)) and key in self._spelled(way):
                return self._spelled(way)[key]
        return []

    def may_hold(self, spellings: Set[str]) -> bool:
        """False if it has none of the names whose `spellings_of` these are."""
        return any(not spellings.isdisjoint(self._spelled(way)) for way in range(len(self._ways)))

    def _spelled(self, way: int) -> dict[str, list[int]]:
        """Made when first needed: most names are found as they stand, and a table may have thousands."""
        if way not in self._spellings:
            (spell, spell_all), positions = self._ways[way], self._spellings.setdefault(way, {})
            for position, name in enumerate(spell_all(self._stored) if spell_all else map(spell, self._stored)):
                positions.setdefault(name, []).append(position)
        return self._spellings[way]


def spellings_of(declared: Iterable[str]) -> set[str]:
    return {spell(name) for name in declared for spell, _ in _WAYS}


def _squashed(name: str) -> str:
    """`order_id` is `OrderID`; but `_id` is not `id`, nor `q1_2` `q12`."""
    return re.sub(r"(?<=[^\W\d_])_(?=[^\W_])|(?<=\d)_(?=[^\W\d_])", "", sql_name(name))


# Closest first: how to spell a declared name, and the stored ones if those are spelled otherwise.
_WAYS: tuple[tuple[Callable[[str], str], Callable[[Iterable[str]], list[str]] | None], ...] = (
    (str, None),
    (str.lower, None),
    (sql_name, None),
    (str, sql_names),
    (_squashed, None),
)


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"
