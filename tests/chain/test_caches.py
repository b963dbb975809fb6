"""A warm sandbox and a warm plane must say what cold ones say, whoever was there before."""

import random

from gates.common.serial import to_json
from gates.grants import EVERYTHING, Grants
from gates.judging import chain
from gates.plane.plane import Plane
from gates.project.proposal import Request
from gates.sandbox.pool import STATIC
from tests.support.projects import SHOP, plane_file, shop_tree, write_files

CATALOG = (SHOP / "catalog.yml").read_text()
# Each part's versions. The first is the base's, and the same text recurs over different things upstream.
PARTS = {
    "a": [
        "select id, amount from raw.orders",
        "select id, amount from raw.orders where quantity = 7",
        "select id, note as amount from raw.orders",
        "select employee_id as id, salary as amount from hr.salaries",
        "select id from raw.orders",
    ],
    "b": ["select * from marts.a", "select id, amount from marts.a where id > 250", "SELECT * FROM marts.a AS a"],
    "c": [
        "select sum(amount) as total from marts.b",
        {"sql": "select max(amount) as total from marts.b", "columns": {"total": "decimal(12,2)"}},
        {"sql": "select sum(amount) * 2 as total from marts.b", "meta": {"critical": True}},
    ],
    "catalog": [CATALOG, CATALOG.replace("quantity: integer", "quantity: bigint"), CATALOG.replace("note:", "memo:")],
}
AUTHORS = [EVERYTHING, Grants(("raw.*", "marts.*")), Grants(("marts.*",))]
RULE = {"id": "guard", "predicate": {"reach": {"kind": "model", "min_count": 2}}, "action": {"type": "block"}}


def tree(versions):
    files = {"catalog/raw.yml": versions["catalog"], "policy.yml": {"version": 1, "rules": [RULE]}}
    return shop_tree({name: versions[name] for name in "abc"}, files)


def requests(dice, count):
    base = {part: versions[0] for part, versions in PARTS.items()}
    for _ in range(count):
        head = base | {part: dice.choice(PARTS[part][1:]) for part in dice.sample(list(PARTS), dice.randint(1, 2))}
        yield from (Request(tree(head), tree(base), grants=grants) for grants in dice.sample(AUTHORS, 2))
        if dice.random() < 0.3:
            base = head


def steady(value):
    """Without times, and without the digests, whose key is new each run."""
    if isinstance(value, dict):
        return {key: steady(each) for key, each in value.items() if key not in ("duration_ms", "digest")}
    return [steady(each) for each in value] if isinstance(value, list) else value


def test_cached_and_cold_agree_on_random_edits(tmp_path):
    write_files(tmp_path, {"plane.yml": plane_file("duckdb") | {"sample": {"rows": 100}}})
    asked = list(requests(random.Random(3), 6))
    with Plane(tmp_path / "plane.yml") as plane:
        warm = [chain.judge(request, plane) for request in asked]
    assert len({report.verdict.submit.sentence for report in warm}) > 2
    for request, report in zip(asked, warm, strict=True):
        STATIC.close()
        with Plane(tmp_path / "plane.yml") as plane:
            assert steady(to_json(chain.judge(request, plane))) == steady(to_json(report))
