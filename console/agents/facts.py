"""What the project says of its tables and columns, as answers."""

from collections.abc import Iterable

from console.agents.answers import Answer, answer
from gates.common.words import counted
from gates.project.names import name_of
from gates.report.impact import Step, Unresolved
from gates.report.lookup import ColumnLineage, Listing, Origin, TableFacts


def of_listing(listing: Listing, match: str) -> Answer:
    names = [name for name in listing.kinds if match.lower() in name.lower()]
    return _found(
        f"{_some(len(names), len(listing.kinds), 'table')} (models count too).",
        listing.unresolved,
        tables=[name for name in names if listing.kinds[name] == "table"],
        models=[name for name in names if listing.kinds[name] != "table"],
    )


def of_table(facts: TableFacts, match: str) -> Answer:
    columns = [each for each in facts.columns if match.lower() in each.name.lower()]
    unknown = [] if facts.all_columns_known else [Unresolved(facts.name, "It may have more columns than these.")]
    sql_name = name_of(facts.relation)
    return _found(
        f"{facts.name}: {_some(len(columns), len(facts.columns), 'column')}.",
        (*unknown, *facts.unresolved),
        name=facts.name,
        kind=facts.kind,
        sql_name=sql_name if sql_name != facts.name else None,
        file=facts.file,
        description=facts.description,
        labels=facts.labels,
        key=facts.key,
        columns=[vars(each) for each in columns],
        reads=facts.reads,
        read_by=facts.readers,
        exposures=facts.exposures,
        tests=facts.tests,
    )


def of_lineage(lineage: ColumnLineage) -> Answer:
    exposures = [each.name for each in lineage.reach if each.kind == "exposure"]
    models = [each for each in lineage.reach if each.kind == "model"]
    sources = len({each.source for each in lineage.upstream})
    return _found(
        f"{_name(lineage.column)} has {counted(sources, 'input')} upstream, and reaches "
        f"{counted(len(models), 'model')} and {counted(len(exposures), 'exposure')}.",
        lineage.unresolved,
        upstream=list(map(_step, lineage.upstream)),
        rows_decided_by=list(map(_name, lineage.rows_decided_by)),
        downstream=list(map(_step, lineage.downstream)),
        decides_rows_of=[each.name for each in models if each.mechanism == "rowset_filter"],
        exposures=exposures,
    )


def _step(each: Origin) -> dict[str, str]:
    return {"column": _name(each.made), "from": _name(each.source), "how": ("passed on", "computed")[each.is_computed]}


def _found(sentence: str, unresolved: Iterable[Unresolved], **more: object) -> Answer:
    doubts = [f"{each.name}: {each.message}" for each in unresolved]
    if doubts:
        return answer("found_in_part", f"{sentence} There may be more: see `unresolved`.", unresolved=doubts) | more
    return answer("found", sentence) | more


def _some(shown: int, total: int, noun: str) -> str:
    return counted(total, noun) if shown == total else f"{shown:,} of {counted(total, noun)}"


def _name(step: Step) -> str:
    return f"{step.name}.{step.column}" if step.column else f"the rows of {step.name}"
