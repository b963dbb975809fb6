"""`python -m benchmarks.examples`: how often, and how fast, a slip in a TPC-H query gets an example."""

import random
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import sqlglot
from sqlglot import exp

from benchmarks.measure import Row, timed
from benchmarks.projects import write
from benchmarks.tpch import tpch_project
from console.workspace import Workspace
from gates.judging import chain
from gates.judging.examples import with_examples
from gates.project.proposal import Request
from gates.report.document import Report

EDITS_OF_A_QUERY = 5
_MISTAKEN_FOR: dict[type[exp.Expr], type[exp.Expr]] = {
    exp.LT: exp.LTE,
    exp.LTE: exp.LT,
    exp.GT: exp.GTE,
    exp.GTE: exp.GT,
    exp.Sum: exp.Max,
    exp.Avg: exp.Sum,
    exp.Min: exp.Max,
    exp.Max: exp.Min,
    exp.Mul: exp.Add,
    exp.Sub: exp.Add,
    exp.And: exp.Or,
}


def slips(sql: str) -> Iterator[str]:
    """The query with one operator mistaken, or one condition lost."""
    tree = sqlglot.parse_one(sql, "duckdb")
    places: list[tuple[int, Callable[[exp.Expr], exp.Expr]]] = []
    for place, node in enumerate(tree.walk()):
        if type(node) in _MISTAKEN_FOR:
            places.append((place, _mistaken))
        if isinstance(node, exp.And):
            places.append((place, lambda both: both.this))
    for place, slip in random.Random(sql).sample(places, min(len(places), EDITS_OF_A_QUERY)):
        copy = tree.copy()
        node = list(copy.walk())[place]
        node.replace(slip(node))
        yield copy.sql("duckdb")


def _mistaken(node: exp.Expr) -> exp.Expr:
    return _MISTAKEN_FOR[type(node)](**{key: node.args[key] for key in ("this", "expression") if key in node.args})


def searches(folder: Path, work: Path) -> Iterator[tuple[float, bool]]:
    """The seconds of each, in a warm sandbox, and whether it found an example."""
    models = tpch_project(folder, work, scale=0)
    write(folder, {"redline.yml": {"version": 1, "dialect": "duckdb", "search_path": ["raw"]}})
    base = Workspace(folder).head()
    for name, sql in models.items():
        for edited in slips(sql):
            write(folder, {f"pipelines/tpch/{name}.sql": edited})
            yield _search(Request(Workspace(folder).head(), base))
        write(folder, {f"pipelines/tpch/{name}.sql": sql})


def _search(request: Request) -> tuple[float, bool]:
    report, found = chain.examine(request, gates=False).report, list[Report]()
    seconds = timed(lambda: found.append(with_examples(report, request)))
    return seconds, bool(found[0].impact and found[0].impact.examples)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        times, shown = zip(*searches(Path(scratch, "tpch"), Path(scratch)), strict=True)
    median = statistics.median(times)
    print(Row("Edits with an example", f"{sum(shown)} of {len(shown)}", "90%", sum(shown) >= 0.9 * len(shown)))
    print(Row("One search", f"{median:.2f} s at the median, {max(times):.1f} s at most", "1 s", median < 1))
