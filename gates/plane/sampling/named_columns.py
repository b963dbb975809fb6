"""Which columns of a table the job's SQL can read. The others are not copied, checked, searched or loaded."""

import re
from collections.abc import Sequence

from gates.plane.job import PlaneJob
from gates.project.model import Column

_WORD = re.compile(r"\w+", re.ASCII)


def named_columns(job: PlaneJob, table: str, columns: Sequence[Column]) -> tuple[int, ...]:
    """Their positions: all if a reader may read one without naming it, and never none. Its build counts too."""
    words: set[str] = set()
    jobs = (job, job.build.job) if job.build else (job,)
    readers = [planned for each in jobs for planned in (*each.models, *each.before) if table in planned.reads]
    for reader in readers:
        if not reader.names_its_columns or reader.model.statement is None:
            return tuple(range(len(columns)))
        words.update(_WORD.findall(f"{reader.model.statement.text} {reader.later_build or ''}".lower()))
    names = [column.name for column in columns]
    return tuple(at for at, name in enumerate(names) if name.lower() in words or not _WORD.fullmatch(name)) or (0,)
