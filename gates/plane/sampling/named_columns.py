"""Which columns of a table the job's SQL can read. The others are neither taken nor loaded."""

import re
from collections.abc import Sequence

from gates.plane.job import PlaneJob
from gates.project.model import Column

_WORD = re.compile(r"\w+", re.ASCII)


def named_columns(job: PlaneJob, table: str, columns: Sequence[Column]) -> tuple[int, ...]:
    """Their positions: all if a reader may read one without naming it, and never none."""
    words: set[str] = set()
    readers = [planned for planned in (*job.models, *job.before) if table in planned.reads]
    for reader in readers:
        if not reader.names_its_columns or reader.model.statement is None:
            return tuple(range(len(columns)))
        words.update(_WORD.findall(reader.model.statement.text.lower()))
    names = [column.name for column in columns]
    return tuple(at for at, name in enumerate(names) if name.lower() in words or not _WORD.fullmatch(name)) or (0,)
