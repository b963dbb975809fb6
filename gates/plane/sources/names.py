"""Names as data stores them, and as people type them in SQL."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

# PostgreSQL cuts longer names silently. This leaves room for a suffix.
_MAX_NAME_BYTES = 59
_SIGNS = {"%": " percent ", "#": " number "}


def sql_name(stored: str) -> str:
    """`Order ID` is `order_id`. A name that SQL takes as it stands is only folded, so SQL that uses it still binds."""
    name = unicodedata.normalize("NFKC", stored).strip().lower()
    if not re.fullmatch(r"\w+", name):
        spelled = "".join(_SIGNS.get(char, char) for char in name if char not in "'’")
        name = re.sub(r"[\W_]+", "_", spelled).strip("_")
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
        self._spellings: list[dict[str, list[int]]] = []
        loosely = () if exact else (map(sql_name, stored), sql_names(stored), map(_squashed, stored))
        for spelled in (stored, map(str.lower, stored), *loosely):
            positions: dict[str, list[int]] = {}
            for position, name in enumerate(spelled):
                positions.setdefault(name, []).append(position)
            self._spellings.append(positions)

    def find(self, name: str) -> list[int]:
        """The positions of the closest spelling. More than one means that there is no telling which is meant."""
        keys = (name, name.lower(), sql_name(name), name, _squashed(name))
        return next((found[key] for key, found in zip(keys, self._spellings, strict=False) if key in found and key), [])


def _squashed(name: str) -> str:
    """`order_id` is `OrderID`; but `_id` is not `id`, nor `q1_2` `q12`."""
    return re.sub(r"(?<=[^\W\d_])_(?=[^\W_])|(?<=\d)_(?=[^\W\d_])", "", sql_name(name))


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"
