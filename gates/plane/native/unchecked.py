"""What a run on a database's data left unchecked."""

from collections.abc import Collection, Iterable, Iterator

from gates.plane.engines.registry import engine_label
from gates.plane.native.gaps import COLLATION, TYPE, Gap, Gaps, lineage, sampled_inputs
from gates.plane.run.steps import Step
from gates.plane.sources.native import NativeTable
from gates.project.model import Model
from gates.report.unchecked import Unchecked

_TO_ITS_OWN = "Run it on {label} alone, with `dialect: {engine}` or `engines: [{engine}]`."
_WAYS_OUT = {
    TYPE: "The plane's operator can install its extension, or define it in the engine's `setup` file.",
    COLLATION: "The plane's operator can install the source's locale on the engine's machine.",
}
_SECURED = (
    "Row-level security may hide rows of {table} from the plane, and the SQL did not run on those. "
    "The plane's operator can give its login `BYPASSRLS`."
)
_CUT_SHORT = (
    "Only the first rows of {table} were sampled, since a large view or foreign table cannot be read in part. "
    "Read the tables under it, or make it a materialized view."
)


def unchecked(judged: Iterable[Step], gaps: Gaps, excused: Collection[Step]) -> tuple[Unchecked, ...]:
    if not gaps.possible:
        return ()
    found = (each for step in judged for each in (*_unlike(step, gaps, step in excused), *_unread(step, gaps)))
    return tuple(dict.fromkeys(found))


def _unlike(step: Step, gaps: Gaps, excused: bool) -> Iterator[Unchecked]:
    own = gaps.adoption.engine
    # A later engine's collation did no harm if its result is the first one's.
    found = {
        gap
        for engine in step.engines
        for gap in gaps.of(step, engine)
        if gap.reason == TYPE or engine == step.engines[0] or excused
    }
    if excused and not found:
        found = {Gap(COLLATION, engine) for engine in step.engines if engine != own}
    for reason, engine in sorted({(gap.reason, gap.engine) for gap in found}):
        name, label = step.model.name, engine_label(engine)
        if reason == TYPE:
            kinds = sorted({gap.kind for gap in found if gap.engine == engine and gap.kind})
            listed = f" ({', '.join(kinds)})" if kinds else ""
            what = f"{name} uses a type{listed} that the plane's {label} does not have as the source has it"
        else:
            what = f"{name} may sort or compare text, which the plane's {label} does not do as the source does"
        way_out = _WAYS_OUT[reason] if engine == own else _TO_ITS_OWN.format(label=engine_label(own), engine=own)
        yield Unchecked(_file(step.model), name, reason, f"{what}, so its run there proves little. {way_out}")


def _unread(step: Step, gaps: Gaps) -> Iterator[Unchecked]:
    files = {table.name: table.file for table in gaps.job.tables}
    files |= {each.model.name: _file(each.model) for each in gaps.job.models}
    for name in (name for each in lineage(step) for name in sampled_inputs(each, gaps.sample)):
        for reason, sentence in _hindrances(gaps.sample.tables[name].native):
            if name in gaps.job.hidden:
                table = f"a table further upstream of {step.model.name}"
                yield Unchecked(_file(step.model), step.model.name, reason, sentence.format(table=table))
            else:
                yield Unchecked(files.get(name) or _file(step.model), name, reason, sentence.format(table=name))


def _hindrances(native: NativeTable | None) -> Iterator[tuple[str, str]]:
    if native and native.secured:
        yield "row_security", _SECURED
    if native and native.cut_short:
        yield "rows_unread", _CUT_SHORT


def _file(model: Model) -> str:
    return model.statement.file if model.statement else model.manifest
