"""Models as queries over a cluster's real tables. Nothing is stored, and only counts are fetched.

All of this runs in the engine's sandbox, through `Session.ask`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gates.plane.clusters.client import Columns
from gates.plane.clusters.redirect import parsed_query, redirect
from gates.plane.engines.common_types import tree_of
from gates.plane.engines.interface import Relation, ResultColumn
from gates.plane.failure import ErrorClass, Failure

if TYPE_CHECKING:
    from gates.plane.clusters.engine import ClusterEngine


@dataclass(frozen=True)
class View:
    """A CTE. It passes to the plane and back, so that an engine that was started anew loses nothing."""

    name: str
    query: str
    types: Columns
    columns: tuple[ResultColumn, ...]
    reads: tuple["View", ...] = ()


def of_table(engine: "ClusterEngine", stored: Relation, declared: Sequence[str]) -> View:
    listed = ", ".join(map(engine.quoted, declared)) or "*"
    return _view(engine, f"select {listed} from {engine.quoted(*stored)}")


def with_no_rows(engine: "ClusterEngine", types: Mapping[str, str]) -> View:
    return _view(engine, f"{engine.nulls([(name, tree_of(kind)) for name, kind in types.items()])} limit 0")


def of_model(engine: "ClusterEngine", sql: str, search_path: Sequence[str], inputs: Mapping[Relation, View]) -> View:
    """The author's text is vetted over stand-ins, where any real table in its plan is one that it was not given."""
    stand_ins = {relation: engine.stand_in(view.types) for relation, view in inputs.items()}
    with engine.client.within(engine.opening.bounds.seconds), engine.vetted(sql, search_path, stand_ins) as (_, types):
        names = {relation: view.name for relation, view in inputs.items()}
        query = redirect(parsed_query(sql, engine.dialect), names, search_path).text
    return View(engine.new_name(), query, types, engine.described(types), tuple(inputs.values()))


def as_target(engine: "ClusterEngine", view: View, places: Mapping[str, int], casts: Mapping[str, str]) -> View:
    """With these names, for the columns at these places, some of them cast to common types."""
    types = [(name, tree_of(casts[name]) if name in casts else view.types[at][1]) for name, at in places.items()]
    cells = (
        f"cast(c{at} as {engine.own_type(casts[name])})" if name in casts else f"c{at}" for name, at in places.items()
    )
    listed = ", ".join(f"{cell} as {engine.quoted(name)}" for cell, name in zip(cells, places, strict=True))
    query = f"select {listed} from (\n{view.query}\n) as made ({', '.join(f'c{at}' for at in range(len(view.types)))})"
    return View(engine.new_name(), query, types, engine.described(types), view.reads)


def copy_of(engine: "ClusterEngine", view: View) -> View:
    """A CTE that is read twice may be worked out once."""
    return replace(view, name=engine.new_name())


def row_count(engine: "ClusterEngine", view: View) -> int:
    """Works out every value, as a build would."""
    texts = [engine.spelling.as_text(engine.quoted(name), kind) for name, kind in view.types]
    return numbers(engine, [view], [engine.spelling.forcing(texts)], view.name)[0][0]


def first_row(engine: "ClusterEngine", view: View) -> list[str | None]:
    """For the query of a test, which Redline wrote to give a count or two flags."""
    found = numbers(engine, [view], [engine.quoted(name) for name, _ in view.types], f"{view.name} limit 1")
    return list(map(str, found[0])) if found else [None] * len(view.types)


def numbers(engine: "ClusterEngine", views: Iterable[View], values: Sequence[str], rows: str) -> list[list[int]]:
    """The one way in which anything of the real tables is fetched."""
    text = engine.spelling.text
    listed = ", ".join(f"cast(cast({value} as bigint) as {text}) as n{at}" for at, value in enumerate(values))
    try:
        with engine.on_all_the_data():
            batches = list(engine.client.batches(f"{_with(views)}select {listed} from {rows}"))
    except Failure as failure:
        raise Failure(failure.error_class) from None
    return [[int(cell or 0) for cell in row.values()] for batch in batches for row in batch.to_pylist()]


def with_clause(queries: Mapping[str, str]) -> str:
    listed = ",\n".join(f"{name} as (\n{query}\n)" for name, query in queries.items())
    return f"with {listed}\n" if queries else ""


def _with(views: Iterable[View]) -> str:
    """Each after those that it reads."""
    done: dict[str, str] = {}
    pending = list(views)
    while pending:
        if waiting := [each for each in pending[-1].reads if each.name not in done]:
            pending += waiting
        else:
            view = pending.pop()
            done[view.name] = view.query
    return with_clause(done)


def _view(engine: "ClusterEngine", query: str) -> View:
    try:
        types = engine.client.columns(query)
    except Failure as failure:
        raise Failure(ErrorClass.LOAD_FAILED if failure.error_class.is_fault_of_sql else failure.error_class) from None
    return View(engine.new_name(), query, types, engine.described(types))
