"""What a message may call a table's files. Any folder or file inside the table's own may be named after a value."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

# Names that only count the files.
_COUNTING = re.compile(
    r"(part|data|chunk|file)([-_. ]?(0\d{0,5}|\d\d?))?|one|two|three|first|second|third|last", re.IGNORECASE
)
_ENDING = re.compile(r"(\.(csv|tsv|gz|parquet|parq|pq))*$", re.IGNORECASE)


def without_value(name: str) -> str:
    """For the name of a table's own file or folder."""
    return re.sub(r"=.*", "=…", name, flags=re.DOTALL)


def shown_paths(table: str, inside: Sequence[PurePath]) -> list[str]:
    """Where two would read alike, each gets its number."""
    paths = ["/".join([without_value(table), *map(_folder, path.parts[:-1]), _file(path.name)]) for path in inside]
    counts = Counter(paths)
    return [path if counts[path] == 1 else f"{path} (file {at} of {len(paths)})" for at, path in enumerate(paths, 1)]


def _folder(name: str) -> str:
    key = re.match(r"(\w+)=[^=]", name)
    return f"{key[1]}=…" if key else "…"


def _file(name: str) -> str:
    stem = _ENDING.sub("", name)
    return name if _COUNTING.fullmatch(stem) else "…" + name[len(stem) :]
