"""What the static gates say, as JSON: `python -m tests.profiles.observations [FOLDER OF MORE PROFILES]`."""

import json
import sys

from gates.profiles import dialects

UNDER_ITS_OWN = {
    "own function": "select made_up(i, s, 3) as x, typeof(i) as y from t",
    "own type": "select cast(i as mediumint) as x from t limit 1",
    "alias in where": "select i + 1 as k from t where k > 1",
    "write": "delete from t",
    "file": "select i from read_csv('t.csv')",
    "unknown column": "select nope from t",
}


def observe():
    # Only now, since importing these reads the profiles.
    from gates.catalog.check import check_catalog
    from gates.sql.schema import Schema
    from tests.catalog.conftest import FILES
    from tests.catalog.test_inference import EXPRESSIONS, TABLES
    from tests.dialect.test_valid_sql import schema_of
    from tests.impact.equivalence.test_edits import EDITS
    from tests.support.dialect import rules
    from tests.support.projects import shop_project
    from tests.support.soundness import changes_between

    def described(kind):
        return kind and [kind.family, kind.name, kind.scale, kind.at_least]

    def breaking(before, after):
        return sorted({str(change.column) for change in changes_between(before, after) if change.breaking})

    def refused(sql):
        return rules(sql, "third") or [each.rule for each in check_catalog(schema_of(sql, "third"), ["m"]).findings]

    shop = Schema(shop_project(files=FILES))
    outputs = {each: shop.bind(f"select {each} as x from {TABLES}").outputs for each in EXPRESSIONS[::7]}
    return {
        "types": {each: described(found[0].type) for each, found in outputs.items() if found},
        "breaking": {name: breaking(*case[:2]) for cases in EDITS.values() for name, case in cases.items()},
        "refused": {name: refused(sql) for name, sql in UNDER_ITS_OWN.items()},
        "sum": described(schema_of("select sum(i) / 2 as x from t", "third").bound("m").outputs[0].type),
    }


if __name__ == "__main__":
    dialects.__path__.extend(sys.argv[1:])
    print(json.dumps(observe()))
