"""Chooses, for all the models of a job, the rows of large tables that their SQL has a use for."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

from sqlglot.errors import SqlglotError

from gates.plane.job import PlaneJob, PlannedModel
from gates.plane.sampling.blocks import Block
from gates.plane.sampling.probes import Prober
from gates.plane.sampling.search import Search
from gates.plane.sampling.shelf import FURTHER, Guidance, Shelf
from gates.plane.sampling.take import NEAR_ROWS, WANTED_SHARE, in_turn
from gates.plane.sampling.translate import Readable, Translator
from gates.plane.sources.extract import OutOfTime
from gates.project.model import Project, Table
from gates.sql.schema import Schema

_MOST_SEEDS, _FEWEST_SEEDS = 300, 12
_MANY_MODELS = 40
# One model may spend this much of the time that is left, so that it cannot starve the others.
_TIME_SHARE = 0.5


def guide(job: PlaneJob, shelves: Mapping[str, Shelf], cap: int, seconds: float, spill: Path) -> Guidance:
    deadline = time.monotonic() + seconds
    views = {name: f"t{number}" for number, name in enumerate(shelves)}
    serial = count()
    roots = [root for side in (job.models, job.before) for root in _roots(job, side, shelves, views, cap, serial)]
    share = int(cap * WANTED_SHARE) // max(1, len(roots))
    seeds = max(_FEWEST_SEEDS, min(_MOST_SEEDS, share // 4))
    most = min(cap, max(400, 2 * share))
    found: dict[Block, dict[str, list[int]]] = {}
    unmet: set[str] = set()
    late, horizon, pending = False, NEAR_ROWS, roots
    with closing(Prober({views[name]: shelf for name, shelf in shelves.items()}, spill)) as prober:
        while pending:
            prober.look_at(horizon)
            further = []
            served: set[Block] = set()
            # Downstream first: in a large project, the rows of a model's readers must do for the model too.
            for root in reversed(pending):
                if len(roots) > _MANY_MODELS and root in served:
                    continue
                search, now = Search(prober, seeds, most), time.monotonic()
                prober.deadline = now + (deadline - now) * (_TIME_SHARE if len(pending) > 1 else 1)
                try:
                    search.visit(root)
                    found[root] = search.rows()
                    served |= set() if search.lacking else search.served
                    lacking = _large_tables(root) if search.lacking else set()
                    if any(shelves[name].rows > horizon for name in lacking):
                        further.append(root)
                    else:
                        unmet |= lacking
                except OutOfTime:
                    late = True
                prober.drop(search.tables)
            pending, horizon = further[::-1], horizon * FURTHER
    wanted = {name: in_turn([found.get(root, {}).get(name, []) for root in roots])[:cap] for name in shelves}
    return Guidance(wanted, late, tuple(sorted(unmet)))


def _roots(
    job: PlaneJob,
    side: Sequence[PlannedModel],
    shelves: Mapping[str, Shelf],
    views: Mapping[str, str],
    cap: int,
    serial: Iterator[int],
) -> Iterator[Block]:
    """The judged models that read a large table."""
    shapes = {table.name: table for table in (*job.tables, *(planned.shape for planned in side))}
    tables: dict[str, Table] = {
        name: replace(shapes[name], columns=shelves[name].columns) for name in shelves if name in shapes
    }
    models = {planned.model.name: planned.model for planned in side if planned.model.name not in tables}
    schema = Schema(Project(job.settings, tables, models))
    readable = {
        name: Readable(
            {schema.column_name(c): at for at, c in enumerate(shelves[name].columns)},
            views[name],
            shelves[name].rows > cap,
        )
        for name in tables
    }
    for planned in side:
        name = planned.model.name
        if name not in models or not all(read in readable or read == name for read in planned.reads):
            continue
        bound = schema.as_built(name)
        if bound.query is None:
            readable[name] = Readable({})
            continue
        try:
            block = Translator(bound, readable.get, job.settings.functions, serial).block(bound.query)
        except (SqlglotError, AttributeError, LookupError, TypeError, ValueError):  # it cannot write all that it reads
            readable[name] = Readable({})
            continue
        readable[name] = Readable({output.name or "": at for at, output in enumerate(bound.outputs)}, block=block)
        if planned.judged and block.has_choice:
            yield block


def _large_tables(root: Block) -> set[str]:
    seen, pending = {root}, [root]
    for block in pending:
        below = {*block.arms, *(inlet.block for inlet in block.inlets)} - seen
        seen |= below
        pending += below
    return {name for block in seen for name in block.numbers.values()}
