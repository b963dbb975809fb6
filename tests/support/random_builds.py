"""Random projects and edits, with Redline's verdict held against a plain build of everything on DuckDB.

`python -m tests.support.random_builds FIRST COUNT` runs those seeds with `whole` on and off, and prints the counts.
"""

import random
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import duckdb

from gates.judging.chain import judge
from gates.plane.plane import Plane
from gates.project.proposal import Request
from gates.project.tree import Tree
from tests.support.dbt import DbtProject
from tests.support.projects import as_bytes

# Every table and model has these columns, so that any can read any other.
COLUMNS = {"id": "integer", "k": "integer", "v": "integer", "s": "text"}
TABLES = {
    "a": "select i::int id, (i % 40)::int k, (i % 9 + 1)::int v, (i % 5)::text s from range(300) r(i)",
    "b": "select i::int id, (i * 7 % 300)::int k, if(i = 171, null, i % 4)::int v, '7' s from range(400) r(i)",
    "c": "select i::int id, i::int k, 2::int v, if(i = 33, 'x', '1') s from range(40) r(i)",
}
SEED = ((0, 0, 1, "1"), (1, 1, 2, "2"), (2, 2, 3, "3"), (3, 3, 4, "4"))
SAMPLE_ROWS = 60
CHOICES = {
    "id": ("x.id",) * 6 + ("x.id + 1", "x.k", "nullif(x.id, 123)", "least(x.id, 298)"),
    "v": ("x.v",) * 5
    + ("x.v + 1", "x.v - 2", "nullif(x.v, 3)", "cast(x.v as text)", "cast(x.s as integer)", "cast(x.v as bigint)")
    + ("cast(x.v * 14 as tinyint)", "coalesce(x.v, 0)"),
    "s": ("x.s",) * 5 + ("upper(x.s)", "'n' || x.s", "cast(x.v as text)", "nullif(x.s, '2')"),
    "where": ("true",) * 5 + ("x.v > 1", "x.id <> 17", "x.k < 30", "x.s <> 'x'", "x.id % 2 = 0"),
    "join": ("",) * 4
    + ("join {other} y on y.id = x.k", "left join {other} y on y.id = x.k", "join {other} y on y.k = x.k")
    + ("left join {other} y on y.id = x.id", "left join {other} y on y.k = x.id"),
    "shape": ("plain",) * 6 + ("group", "group", "union", "distinct", "partner", "orphans"),
}
# Each as it is declared, and as a query of its failing rows.
TESTS = {
    "unique": ({"unique": ["id"]}, "select id from {m} where id is not null group by id having count(*) > 1"),
    "not_null": ({"not_null": "v"}, "select * from {m} where v is null"),
    "values": (
        {"accepted_values": {"column": "s", "values": list("0123456789x")}},
        f"select * from {{m}} where s not in {tuple('0123456789x')}",
    ),
    "parents": (
        {"relationships": {"column": "k", "to": "raw.a", "field": "id"}},
        "select * from {m} x where k is not null and not exists (select 1 from {a} p where p.id = x.k)",
    ),
    "positive": ({"expression": "id + k >= 0 and v >= 0"}, "select * from {m} where not (id + k >= 0 and v >= 0)"),
}


@dataclass(frozen=True)
class Query:
    source: str
    other: str
    parts: dict
    tests: frozenset = frozenset()

    def sql(self, name_of):
        parts, other = self.parts, name_of(self.other)
        join = parts["join"].format(other=other)
        s = "y.s" if join and parts["shape"] == "partner" else parts["s"]
        where = "y.id is null" if join and parts["shape"] == "orphans" else parts["where"]
        rows = f"select {parts['id']} as id, x.k, {parts['v']} as v, {s} as s"
        rows += f" from {name_of(self.source)} x {join} where {where}"
        return {
            "group": f"select k as id, k, sum(v) as v, max(s) as s from ({rows}) r group by k",
            "union": f"{rows} union all select id + 1000, k, v, s from {other}",
            "distinct": rows.replace("select", "select distinct", 1),
        }.get(parts["shape"], rows)


@dataclass(frozen=True)
class Version:
    models: dict = field(default_factory=dict)
    # With a seed, it is a dbt project.
    seed: tuple | None = None


def random_change(seed):
    """A project that builds, and the same with one or two edits."""
    rng = random.Random(seed)
    while True:
        base = Version(seed=SEED if rng.random() < 0.3 else None)
        for number in range(rng.randint(3, 6)):
            inputs = [*TABLES, *(["rates"] * 2 if base.seed else []), *list(base.models) * 3]
            parts = {part: rng.choice(options) for part, options in CHOICES.items()}
            parts |= {part: CHOICES[part][0] for part in ("id", "v", "s", "join") if number < 2 or rng.random() < 0.4}
            tests = frozenset(rng.sample(sorted(TESTS), rng.randint(1, 4)))
            base.models[f"m{number}"] = Query(rng.choice(inputs), rng.choice(inputs), parts, tests)
        if built := build(base):
            break
    for (name, test), holds in sorted(built[1].items()):
        if not holds and rng.random() < 0.8:  # few projects keep a test that fails
            base.models[name] = replace(base.models[name], tests=base.models[name].tests - {test})
    # Most edits break nothing, so for half of the seeds several are tried until one does.
    for _ in range(rng.choice((1, 12))):
        head = base
        while head == base or rng.random() < 0.25:
            head = _edited(head, rng)
        if _fails(built[1], build(head)):
            break
    return base, head


def _fails(held, built):
    """A test that gave rows and now raises an error has a new fault too."""
    if built is None:
        return True
    before = {test: held.get(test, True) for test in built[1]}
    return any((not now and before[test]) or (now is None and before[test] is False) for test, now in built[1].items())


def _edited(version, rng):
    if version.seed and rng.random() < 0.35:
        row = rng.choice([(1, 1, 2, "2"), (9, 999, 5, "5"), (4, 4, -1, "1"), (5, 5, "ten", "1"), (6, 6, 20, "q")])
        return replace(version, seed=(*version.seed[rng.randint(0, 1) :], row))
    name = rng.choice([*version.models, *list(version.models)[:2] * 3])
    query = version.models[name]
    if rng.random() < 0.15:
        query = replace(query, tests=query.tests ^ {rng.choice(sorted(TESTS))})
    else:
        part = rng.choice(sorted(CHOICES))
        query = replace(query, parts=query.parts | {part: rng.choice(sorted(set(CHOICES[part])))})
    return replace(version, models=version.models | {name: query})


@cache
def _database():
    db = duckdb.connect(config={"threads": 1})
    for name, sql in TABLES.items():
        db.execute(f"create table {name} as {sql}")
    return db


def build(version):
    """Each model's rows, and whether each test holds. None if a model cannot be built."""
    with _database().cursor() as db:
        if version.seed:
            kinds = [
                "integer" if all(str(each).lstrip("-").isdigit() for each in cells) else "text"
                for cells in zip(*version.seed, strict=True)
            ]
            db.execute(f"create temp table rates ({', '.join(map(' '.join, zip(COLUMNS, kinds, strict=True)))})")
            db.executemany("insert into rates values (?, ?, ?, ?)", [list(map(str, row)) for row in version.seed])
        rows, holds = {}, {}
        for name, query in version.models.items():
            try:
                db.execute(f"create temp table {name} as {query.sql(str)}")
            except duckdb.Error:
                return None
            rows[name] = db.sql(f"select count(*), sum(hash(t::text)) from {name} t").fetchall()
            for test in query.tests:
                try:
                    holds[name, test] = not db.sql(
                        f"select count(*) from ({TESTS[test][1].format(m=name, a='a')})"
                    ).fetchall()[0][0]
                except duckdb.Error:
                    holds[name, test] = None
        return rows, holds


def request_for(base, head):
    if base.seed:
        old, new = _as_dbt(base), _as_dbt(head)
        return Request(new.tree(), old.tree(), base_artifacts=old.artifacts(), head_artifacts=new.artifacts())
    return Request(_as_tree(head), _as_tree(base))


def _as_tree(version):
    files = {
        "redline.yml": {"version": 1, "dialect": "duckdb"},
        "catalog/raw.yml": {"tables": [{"name": f"raw.{name}", "columns": COLUMNS} for name in TABLES]},
    }
    assets = []
    for name, query in version.models.items():
        files[f"pipelines/p/{name}.sql"] = query.sql(lambda each: f"raw.{each}" if each in TABLES else f"marts.{each}")
        assets.append(
            {"name": f"marts.{name}", "sql": f"{name}.sql", "tests": [TESTS[each][0] for each in sorted(query.tests)]}
        )
    return Tree(
        {path: as_bytes(each) for path, each in (files | {"pipelines/p/pipeline.yml": {"assets": assets}}).items()}
    )


def _as_dbt(version):
    dbt = DbtProject(adapter="duckdb")
    dbt.manifest |= {"nodes": {}, "sources": {}}
    dbt.files = {path: text for path, text in dbt.files.items() if not path.startswith("models/")}
    for name in TABLES:
        dbt.source(name, COLUMNS)
    dbt.manifest["nodes"]["seed.shop.rates"] = dbt._node("seed", "rates", "prod", "seeds/rates.csv", {"config": {}})
    dbt.files["seeds/rates.csv"] = "".join(",".join(map(str, row)) + "\n" for row in (COLUMNS, *version.seed))
    for name, query in version.models.items():
        dbt.model(name, query.sql(lambda each: dbt.relation("raw" if each in TABLES else "prod", each)))
        for test in query.tests:
            sql = TESTS[test][1].format(m=dbt.relation("prod", name), a=dbt.relation("raw", "a"))
            dbt.model(f"{name}_{test}", sql, "test", config={}, depends_on={"nodes": [f"model.shop.{name}"]})
    return dbt


@contextmanager
def planes():
    """With `whole` on, and off."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        for name, sql in TABLES.items():
            duckdb.sql(f"copy ({sql}) to '{folder}/{name}.parquet'")
        opened = {}
        for mode, rows in (("on", 1_000_000), ("off", 0)):
            keys = {"engines": {"duckdb": {}}, "sources": {"raw": {"files": "."}}, "sample": {"rows": SAMPLE_ROWS}}
            Path(folder, f"{mode}.yml").write_bytes(as_bytes(keys | {"whole": {"rows": rows}}))
            opened[mode] = stack.enter_context(Plane(Path(folder, f"{mode}.yml")))
        yield opened


def outcomes(seed, opened):
    """For each plane: refused, allowed, missed (allowed though the build fails), false alarm, or outside the reach."""
    base, head = random_change(seed)
    (rows_before, held), built = build(base), build(head)
    fails = _fails(held, built)
    for mode, plane in opened.items():
        report = judge(request_for(base, head), plane)
        if not report.verdict.submit.allowed:
            yield mode, "refused" if fails else "false alarm"
        elif fails:
            yield mode, "missed, and listed as unchecked" if report.unchecked else "missed"
        else:
            changes = [change for change in report.impact.changes if change.breaking]
            told = {
                name.removeprefix("marts.") for each in changes for name in (each.model, *(r.name for r in each.reach))
            }
            moved = {name for name, rows in built[0].items() if rows != rows_before[name]}
            yield mode, "allowed" if moved <= told else "outside the reach"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    totals = Counter()
    with planes() as opened:
        for seed in range(first, first + count):
            for mode, outcome in outcomes(seed, opened):
                totals[mode, outcome] += 1
                if outcome not in ("refused", "allowed") and (mode == "on" or not outcome.startswith("missed")):
                    print(f"seed {seed}, whole {mode}: {outcome}", flush=True)
    for (mode, outcome), number in sorted(totals.items()):
        print(f"whole {mode}: {number:,} {outcome}")
