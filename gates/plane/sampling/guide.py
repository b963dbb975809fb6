"""Chooses, for all the models of a job, the rows of large tables that their SQL has a use for."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from sqlglot.errors import SqlglotError

from gates.plane.config import SampleSettings
from gates.plane.engines.registry import plugins
from gates.plane.job import PlaneJob, PlannedModel
from gates.plane.sampling.blocks import Block
from gates.plane.sampling.culprits import find_culprits
from gates.plane.sampling.probes import Prober
from gates.plane.sampling.sample import Gap, SearchStopped
from gates.plane.sampling.search import Search
from gates.plane.sampling.take import NEAR_ROWS, WANTED_SHARE, in_turn
from gates.plane.sampling.translate import Readable, Translator
from gates.plane.sampling.typed_extract import FURTHER, Guidance, TypedExtract
from gates.plane.sampling.work import Work, WorkSpent
from gates.profiles import profile_of
from gates.project.model import Project, Table
from gates.sandbox.budget import BudgetSpent, budget
from gates.sql.schema import Schema

_MOST_SEEDS, _FEWEST_SEEDS = 300, 12
_MANY_MODELS = 40
# One model may spend this much of the work that is left, so that it cannot starve the others.
_WORK_SHARE = 0.5
# A model that costs too much on the first rows is searched on fewer.
_NEARER = (NEAR_ROWS // FURTHER, NEAR_ROWS // FURTHER**2, NEAR_ROWS // FURTHER**3)


@dataclass(eq=False)
class _Root:
    """A judged model that reads a large table, and what was found for it: row numbers by table."""

    name: str
    # None if the search cannot read its SQL.
    block: Block | None
    # Whether this is its SQL with the change, or as it was.
    is_new: bool
    tables: list[str]
    gap: Gap | None = None
    found: dict[str, list[int]] = field(default_factory=dict)
    culprits: dict[str, list[int]] = field(default_factory=dict)
    lacking: bool = False
    # To find no row is then what is hoped for, and no reason to read on.
    is_test: bool = False

    def note(self, gap: Gap) -> None:
        self.gap = max(gap, self.gap or gap, key=list(Gap).index)


def guide(
    job: PlaneJob,
    shelves: Mapping[str, TypedExtract],
    cap: int,
    seconds: float,
    spill: Path,
    work: int | None = None,
    strict: bool = False,
    engines: Collection[str] = (),
) -> Guidance:
    """`work` decides what is found. Raises `SearchStopped` if it takes more than `seconds` of processor time.

    `engines` are those of the plane, where they are known.
    """
    work = SampleSettings(seconds=seconds).search_work if work is None else work
    errors_hold = not strict and _runs_as_searched(job, engines)
    views = view_names(shelves)
    try:
        # With no work to do there is nothing to time, and a timer of 0 is off.
        with budget("the search for rows", seconds if work else 0):
            serial = count()
            roots = [
                root for side in (job.models, job.before) for root in _roots(job, side, shelves, views, cap, serial)
            ]
            with closing(Prober({views[name]: typed for name, typed in shelves.items()}, spill, strict)) as prober:
                _Guide(prober, views, cap, work, len(roots), errors_hold).search(roots)
    except BudgetSpent:
        raise SearchStopped(f"The search for rows ran out of memory, or of its {seconds:g} seconds.") from None
    wanted = {}
    for name in shelves:
        culprits = in_turn([root.culprits.get(name, []) for root in roots])
        wanted[name] = list(dict.fromkeys((*culprits, *in_turn([root.found.get(name, []) for root in roots]))))[:cap]
        taken = set(wanted[name][: max(1, int(cap * WANTED_SHARE))])
        for root in roots:
            if not taken.issuperset(root.culprits.get(name, ())):
                root.note(Gap.ERROR_MET)
    lacking = {name for root in roots if root.lacking for name in root.tables}
    gaps = {root.name: root.gap for root in roots if root.is_new and root.gap}
    return Guidance(wanted, Gap.SPENT in gaps.values(), tuple(sorted(lacking)), gaps)


def view_names(extracts: Mapping[str, TypedExtract]) -> dict[str, str]:
    return {name: f"t{number}" for number, name in enumerate(extracts)}


def judged_blocks(job: PlaneJob, extracts: Mapping[str, TypedExtract], cap: int) -> list[Block]:
    """Of the judged models that read a large table, on both sides of the change."""
    views, serial = view_names(extracts), count()
    roots = (root for side in (job.models, job.before) for root in _roots(job, side, extracts, views, cap, serial))
    return [root.block for root in roots if root.block]


def _runs_as_searched(job: PlaneJob, deployed: Collection[str]) -> bool:
    engines = [name for name in profile_of(job.settings.dialect).runs_on if name in deployed or not deployed]
    return any(plugins()[name].runs_the_search for name in engines if name in plugins())


class _Guide:
    def __init__(
        self, prober: Prober, views: Mapping[str, str], cap: int, work: int, roots: int, errors_hold: bool
    ) -> None:
        self._prober, self._views, self._errors_hold = prober, views, errors_hold
        share = int(cap * WANTED_SHARE) // max(1, roots)
        self._seeds = max(_FEWEST_SEEDS, min(_MOST_SEEDS, share // 4))
        self._most = min(cap, max(400, 2 * share))
        self._is_crowded = roots > _MANY_MODELS
        # Errors have work of their own, so that one met by the last query of a search is still followed up.
        self._for_rows, self._for_errors = Work(work), Work(work)
        self._served: set[Block] = set()

    def search(self, roots: Sequence[_Root]) -> None:
        # Downstream first: in a large project, the rows of a model's readers must do for the model too.
        pending, horizon = sorted(roots, key=lambda root: root.is_new)[::-1], NEAR_ROWS
        while pending:
            self._served.clear()
            further = []
            for root in pending:
                share = _WORK_SHARE if len(pending) > 1 else 1
                if root.block is None:
                    continue
                if not self._visit(root, root.block, horizon, share):
                    root.note(Gap.SPENT)
                    for nearer in _NEARER if horizon == NEAR_ROWS else ():
                        if self._visit(root, root.block, nearer, _WORK_SHARE):
                            break
                    root.lacking = False
                elif root.lacking and any(self._prober.length(self._views[name]) > horizon for name in root.tables):
                    further.append(root)
            pending, horizon = further, horizon * FURTHER

    def _visit(self, root: _Root, block: Block, horizon: int, share: float) -> bool:
        """False if its share of the work was not enough."""
        prober, search = self._prober, Search(self._prober, self._seeds, self._most)
        prober.look_at(horizon)
        prober.met.clear()
        finished = True
        try:
            with self._spending(self._for_rows, share):
                if not (self._is_crowded and block in self._served):
                    search.visit(block)
        except WorkSpent:
            finished = False
        root.found, root.lacking = search.rows() or root.found, search.lacking and not root.is_test
        if finished and not search.lacking:
            self._served |= search.served
        if prober.met or (finished and root.is_new):
            try:
                with self._spending(self._for_errors, share):
                    self._follow_errors(root, block)
            except WorkSpent:
                finished = False
        if search.unfollowed:
            root.note(Gap.UNFOLLOWED)
        prober.drop(search.tables)
        return finished

    def _follow_errors(self, root: _Root, block: Block) -> None:
        views = [self._views[name] for name in root.tables]
        culprits = find_culprits(self._prober, block, views, self._prober.met, is_doubtful=not self._errors_hold)
        for name in root.tables:
            root.culprits.setdefault(name, []).extend(culprits.rows.get(self._views[name], ()))
        # What fails here may be right on another engine, which has the last word on rows that it is given.
        if culprits.at_large or (culprits.of_model and self._errors_hold):
            root.note(Gap.ERROR_MET)

    @contextmanager
    def _spending(self, work: Work, share: float) -> Iterator[None]:
        allowed = work.left * share
        self._prober.work = Work(allowed)
        try:
            yield
        finally:
            work.left -= allowed - self._prober.work.left


def _roots(
    job: PlaneJob,
    side: Sequence[PlannedModel],
    extracts: Mapping[str, TypedExtract],
    views: Mapping[str, str],
    cap: int,
    serial: Iterator[int],
) -> Iterator[_Root]:
    shapes = {table.name: table for table in (*job.tables, *(planned.shape for planned in side))}
    # The other side may have another table under the same relation: a seed that the change edits.
    own = {name for planned in side for name in (planned.model.name, *planned.reads)} & shapes.keys()
    tables: dict[str, Table] = {
        name: replace(shapes[name], columns=extracts[name].columns) for name in extracts if name in own
    }
    models = {planned.model.name: planned.model for planned in side if planned.model.name not in tables}
    schema = Schema(Project(job.settings, tables, models))
    readable = {
        name: Readable(
            {schema.column_name(c): at for at, c in enumerate(extracts[name].columns)},
            views[name],
            extracts[name].rows > cap,
        )
        for name in tables
    }
    large = {name: {name} for name in tables if readable[name].is_large}
    unread: set[str] = set()
    for planned in side:
        name = planned.model.name
        if name not in models or not all(read in readable or read == name for read in planned.reads):
            continue
        large[name] = {table for read in planned.reads for table in large.get(read, ())}
        bound, block = schema.as_built(name), None
        # It cannot write all that it reads.
        with suppress(SqlglotError, AttributeError, LookupError, TypeError, ValueError, RecursionError):
            if bound.query is not None:
                block = Translator(bound, readable.get, job.settings.functions, serial).block(bound.query)
        positions = {output.name or "": at for at, output in enumerate(bound.outputs)} if block else {}
        readable[name] = Readable(positions, block=block)
        block = block if block and block.has_choice else None
        if large[name] and (block is None or unread.intersection(planned.reads)):
            unread.add(name)
        if planned.judged and planned.steers and large[name]:
            gap = Gap.UNFOLLOWED if name in unread else None
            yield _Root(name, block, side is job.models, sorted(large[name]), gap, is_test=not planned.model.relation)
