"""A column's case or place means nothing, until a model downstream turns names into values."""

from collections.abc import Iterator

from sqlglot import exp

from gates.impact.edges import UNKNOWN
from gates.impact.flow import ROWS, Graph, Inputs
from gates.impact.sides import Side
from gates.report.impact import Change
from gates.sql.binder.bound import Bound, Field, Guess, Merged, Output, Referent
from gates.sql.names import dotted
from gates.sql.shown_names import keeps_case, shown_names


def with_respellings(name: str, changes: list[Change], base: Side, head: Side) -> list[Change]:
    """The changes of an edited table or model, where a column that is only respelled or moved may be breaking."""
    if not (base.schema.has(name) and head.schema.has(name)):
        return changes
    old, new = _spellings(base, name), _spellings(head, name)
    breaking = {change.column for change in changes if change.breaking}
    places = zip((each for each in old if each in new), (each for each in new if each in old), strict=True)
    found: dict[str, Change] = {}
    for was_here, column in places:
        if column in breaking:
            continue
        if old[column] != new[column] and _is_shown(head, name, column, by_place=False):
            summary = f"{column} is spelled differently, and a model downstream turns its name into a value"
        elif was_here != column and _is_shown(head, name, column, by_place=True):
            summary = f"{column} has moved, and a model downstream turns whole rows into values"
        else:
            continue
        found[column] = Change(name, column, "logic_changed", "indeterminate", True, summary)
    return list(({change.column: change for change in changes} | found).values())


def _spellings(side: Side, name: str) -> dict[str, frozenset[str]]:
    """Its columns in order, each with the spellings that an engine may give it."""
    schema = side.schema
    found = side.project.models.get(name) or side.project.tables[name]
    spelled = {schema.column_name(each): frozenset({each.written or each.name}) for each in found.columns or ()}
    if side.text(name) is not None:
        bound, filled = schema.bound(name), side.filled_by(name)
        written = {
            filled.get(each.name, each.name): frozenset(_spelled(bound, each)) for each in bound.outputs if each.name
        }
        # dbt builds a table as its SQL says, whatever was declared.
        spelled = written | {column: each for column, each in spelled.items() if column not in written}
        if bound.open and bound.parsed.tree:
            # Any name in it may be a part of one that is not known, as a pivot's aliases are.
            spelled[UNKNOWN] = frozenset(each.name for each in bound.parsed.tree.find_all(exp.Identifier))
    return spelled if keeps_case(schema.settings.dialect) else dict.fromkeys(spelled, frozenset())


def _spelled(bound: Bound, output: Output) -> Iterator[str]:
    """Some engines take the spelling of the reference, and others that of what it refers to."""
    pending: list[Referent] = [output]
    for each in pending:
        behind: list[Referent | None] = []
        if isinstance(each, Output):
            alias = each.node.args.get("alias") if isinstance(each.node, exp.Alias) else None
            if alias is None:
                behind += [each.referent, *each.arms, bound.referent(each.node.unnest())]
            named = [alias] if alias else dotted(each.node.unnest())[-1:]
            yield from _written(each.node if each.referent else None, each.name, named)
        elif isinstance(each, Field):
            behind += [each.output, *each.inputs[: each.kept]]
            cte = each.source.query and each.source.query.node.find_ancestor(exp.CTE)
            lists = [node.args.get("alias") for node in (each.source.node, cte) if node]
            made_by = each.source.node if each.source.kind == "derived" and not each.kept else None
            yield from (name for node in (*lists, made_by) for name in _written(node, each.name, []))
            yield from [each.column] if each.column else []
        elif isinstance(each, Merged):
            behind += [each.left, each.right]
        elif isinstance(each, Guess):
            behind += each.candidates
        pending += [one for one in behind if one is not None and one not in pending]


def _written(within: exp.Expr | None, name: str | None, named: list[exp.Expr]) -> Iterator[str]:
    for part in [*named, *(within.find_all(exp.Identifier, exp.Literal) if within else ())]:
        if name and part.name.lower() == name.lower():
            yield part.name


def _is_shown(head: Side, table: str, column: str, by_place: bool) -> bool:
    """Follows the name through every model that may hand it on."""
    tables = [table]
    for each in tables:
        for reader in head.readers(each):
            bound = head.schema.as_built(reader)
            graph = Graph(bound, lambda _: None)
            shown = (name.of for name in shown_names(bound) if name.in_order or not by_place)
            if any(_takes(graph.inputs(referent), each, column) for referent in shown):
                return True
            lineage = head.lineage(reader)
            passed = [lineage.rest, *(inputs for name, inputs in lineage.columns.items() if column in (name, UNKNOWN))]
            if reader not in tables and any(_takes(inputs, each, column) for inputs in passed):
                tables.append(reader)
    return False


def _takes(inputs: Inputs, table: str, column: str) -> bool:
    names = {name for source, name in inputs if source == table} - {ROWS}
    return bool(names) if column == UNKNOWN else not names.isdisjoint((column, None))
