"""Random pairs of queries in which a filter, a join or a grouping has moved, rightly or wrongly.

A move is several forms of a query with the columns k, n and v. Some of them are the same and some only look so, and
which may depend on the operands, so any two are paired. The tables `{A}`, `{B}` and `{C}` may be moves themselves.
"""

import random
import re
from itertools import permutations

# Each table comes with each of these as its v. `c` ignores case on the engines, which its declared type does not say.
COLUMNS = {
    "a": ("integer", "0 1 2 3"),
    "g": ("bigint", "0 1 2"),
    "d": ("decimal(6,2)", "0 1 1.5 2"),
    "m": ("numeric", "1.0 1.00 1.5 2"),
    "f": ("double precision", "'0' '-0' 1 1.5 'NaN'"),
    "s": ("text", "'a' 'A' 'A' 'b'"),
    "c": ("text", "'a' 'a' 'A' 'b'"),
    "p": ("boolean", "true false"),
    "dt": ("date", "'2024-01-01' '2024-01-02' '2024-01-03'"),
}
TABLES = {"u1": 14, "u2": 8, "u3": 3, "u0": 0}
# The columns that v is taken from. With the later ones, equal values need not be the same.
_PLAIN = ["a", "g", "ag", "d", "d", "s", "s", "p", ["dt"]]
_BLURRED = ["ad", "m", "dm", "f", "af", "c", "sc", "sc", "sc"]
_CONSTANTS = {"s": ["'a'", "'A'", "'b'"], "p": ["true", "false"], "dt": ["'2024-01-02'", "date '2024-01-01'"]}
_TESTS = [
    *["{0} > {1}", "{0} <= {1}", "{0} = {1}", "{0} <> {1}", "{0} >= {1} and {0} < {2}", "{0} in ({1}, {2})"] * 2,
    *["{0} is null", "{0} is not null", "{0} = {1} or {0} is null", "{0} is distinct from {1}"],
    *["coalesce({0}, {1}) = {2}", "cast({0} as text) in ('1', '1.0', '0', 'a')"],
]
_CHOICES = {
    "JOIN": ["join", "join", "left join", "left join", "right join", "full join"],
    "SET": ["union all", "union all", "union", "intersect", "except", "intersect all", "except all"],
    "AGG": ["min", "max", "sum", "sum", "count"],
    "INNER": ["min(n)", "max(n)", "sum(n)", "count(n)", "sum(distinct n)", "count(distinct n)"],
    "OVER": ["sum(n)", "count(*)", "rank()", "max(n)"],
    "KEYS": ["k, v", "k, v", "k, v", "rollup (k, v)", "k, rollup (v)", "grouping sets ((k, v), (k))"],
    "SIGN": ["=", "=", "<", ">=", "<>"],
    "NOT": ["", "", "not"],
}
_BOTH = "select x.k, y.n, x.v from {A} x"
_SUMS = "(select k, v, {AGG}(n) as n from {A} x group by k, v) y"
_STACK = "(select * from {A} x {SET} select * from {B} y) z"
_RANKED = "select k, {OVER} over (partition by {BY} order by n) as n, v from {A} x"
# P(…) and Q(…) are each one test of a whole number, and V(…) one of v. I, J and L are whole numbers, and W is like v.
MOVES = [
    # Filters through joins, and across equalities.
    [
        _BOTH + " {JOIN} {B} y on x.k = y.k where P(x.k)",
        _BOTH + " {JOIN} {B} y on x.k = y.k where P(y.k)",
        _BOTH + " {JOIN} {B} y on x.k = y.k and P(y.k) where P(x.k)",
        _BOTH + " {JOIN} {B} y on x.k = y.k and P(x.k)",
        "select x.k, y.n, x.v from (select * from {A} w where P(k)) x {JOIN} {B} y on x.k = y.k",
        "select y.k, y.n, x.v from {A} x {JOIN} (select * from {B} w where P(k)) y on x.k = y.k",
    ],
    [
        _BOTH + " {JOIN} {B} y on x.v {SIGN} y.v where V(x.v)",
        _BOTH + " {JOIN} {B} y on x.v {SIGN} y.v where V(y.v)",
        _BOTH + " {JOIN} {B} y on x.v {SIGN} y.v and V(y.v) where V(x.v)",
        "select x.k, y.n, y.v from {A} x {JOIN} {B} y on x.v {SIGN} y.v where V(x.v)",
    ],
    # Outer joins under a filter.
    [_BOTH + f" {join} {{B}} y on x.k = y.k where P(y.n)" for join in ("join", "left join", "right join", "full join")],
    [
        _BOTH + f" {join} {{B}} y on x.k = y.k where V(x.v) {{AND}} Q(y.n)"
        for join in ("join", "left join", "full join")
    ],
    [
        "select x.k, z.n, y.v from {A} x left join {B} y on x.k = y.k {JOIN} {C} z on z.k = y.n",
        "select x.k, z.n, y.v from {A} x join {B} y on x.k = y.k {JOIN} {C} z on z.k = y.n",
        "select x.k, z.n, y.v from {B} y right join {A} x on x.k = y.k {JOIN} {C} z on z.k = y.n",
        "select x.k, z.n, y.v from {A} x left join ({B} y {JOIN} {C} z on z.k = y.n) on x.k = y.k",
    ],
    [
        _BOTH + " {JOIN} (select k, coalesce(n, {I}) as n from {B} w) y on x.k = y.k",
        "select x.k, coalesce(y.n, {I}) as n, x.v from {A} x {JOIN} {B} y on x.k = y.k",
        "select x.k, case when y.k is not null then coalesce(y.n, {I}) end as n, x.v"
        " from {A} x {JOIN} {B} y on x.k = y.k",
    ],
    [
        "select x.* from {A} x",
        "select x.* from {A} x left join {B} y on x.k = y.k",
        "select x.* from {A} x left join (select k, count(*) as n from {B} w group by k) y on x.k {SIGN} y.k",
        "select x.* from {A} x left join (select distinct k, n from {B} w) y on x.k = y.k",
        "select x.* from {A} x left join (select distinct v from {B} w) y on x.v = y.v",
        "select x.* from {A} x cross join (select max(n) as n from {B} w) y",
    ],
    # Filters through set operations, groups, windows and limits.
    [
        f"select * from {_STACK} where P(k) and V(v)",
        "select * from {A} x where P(k) and V(v) {SET} select * from {B} y where V(v) and P(k)",
        "select * from {A} x where P(k) and V(v) {SET} select * from {B} y",
        "select * from (select * from {A} x where P(k) {SET} select * from {B} y where P(k)) z where V(v)",
    ],
    [
        "select k, {AGG}(n) as n, v from {A} x group by {KEYS} having P(k) {AND} V(v)",
        "select k, {AGG}(n) as n, v from {A} x where P(k) {AND} V(v) group by {KEYS}",
        "select k, {AGG}(n) as n, v from {A} x where P(k) group by {KEYS} having V(v)",
        "select k, {AGG}(n) as n, v from {A} x where P(k) {AND} V(v) group by {KEYS} having P(k) {AND} V(v)",
    ],
    [
        "select k, {AGG}(n) as n, v from {A} x group by k, v having P(k) {AND} Q({AGG}(n))",
        "select k, {AGG}(n) as n, v from {A} x where P(k) group by k, v having Q({AGG}(n))",
        "select k, {AGG}(n) as n, v from {A} x where P(k) {AND} Q(n) group by k, v",
    ],
    [
        f"select * from ({_RANKED}) y where P(k) and V(v)",
        f"select * from ({_RANKED} where P(k)) y where V(v)",
        f"select * from ({_RANKED} where V(v)) y where P(k)",
        _RANKED + " where P(k) and V(v)",
    ],
    [
        "select * from (select * from {A} x order by k, n, v limit {I}) y where P(k)",
        "select * from {A} x where P(k) order by k, n, v limit {I}",
        "select * from (select * from {A} x where P(k) order by k, n, v limit {I}) y where P(k)",
    ],
    # IN, EXISTS and joins.
    [
        "select * from {A} x where {NOT} k in (select n from {B} y where P(y.k))",
        "select * from {A} x where {NOT} exists (select 1 from {B} y where y.n = x.k and P(y.k))",
        "select * from {A} x where {NOT} k in (select distinct n from {B} y where P(y.k) and n is not null)",
        "select * from {A} x where k is not null and {NOT} k in (select n from {B} y where P(y.k) and n is not null)",
        "select * from {A} x where k is not null and {NOT} exists (select 1 from {B} y where y.n = x.k and P(y.k))",
        "select x.* from {A} x join (select distinct n from {B} w where P(w.k)) y on y.n = x.k",
        "select x.* from {A} x join {B} y on y.n = x.k and P(y.k)",
    ],
    [
        "select {DISTINCT} * from {A} x where v in (select v from {B} y)",
        "select {DISTINCT} * from {A} x where exists (select * from {B} y where y.v = x.v)",
        "select {DISTINCT} x.* from {A} x join (select v from {B} w group by v) y on y.v = x.v",
        "select {DISTINCT} x.* from {A} x join {B} y on y.v = x.v",
    ],
    # Ranges and constants.
    [
        "select * from {A} x where k > {I} {AND} k > {J}",
        "select * from {A} x where k > {I}",
        "select * from {A} x where k >= {J}",
        "select * from {A} x where k > {I} {AND} k > {J} and k <> {L}",
        "select * from {A} x where not k <= {J}",
    ],
    [
        "select * from {A} x where V(v) {AND} v {SIGN} {W}",
        "select * from {A} x where V(v)",
        "select * from {A} x where v {SIGN} {W}",
        "select k, n, {W} as v from {A} x where v {SIGN} {W}",
        "select * from {A} x where false",
    ],
    [
        "select * from {A} x where Q(case when P(k) then {I} when n > {J} then {J} else {L} end)",
        "select * from {A} x where P(k)",
        "select * from {A} x where P(k) is not true",
        "select * from {A} x where case when P(k) then Q({I}) when n > {J} then Q({J}) else Q({L}) end",
        "select * from {A} x where P(k) and Q({I}) or not P(k) and Q(case when n > {J} then {J} else {L} end)",
    ],
    [
        "select k, case when P(k) then n when Q(k) then {I} end as n, v from {A} x where k {SIGN} {J}",
        "select k, case when Q(k) then {I} when P(k) then n end as n, v from {A} x where k {SIGN} {J}",
        "select k, case when P({J}) then n when Q({J}) then {I} end as n, v from {A} x where k {SIGN} {J}",
        "select {J} as k, n, v from {A} x where k {SIGN} {J}",
        "select * from {A} x where k {SIGN} {J}",
    ],
    # Empty inputs.
    [
        "select * from {A} x {SET} select * from {B} y where k > {I} and k < {J}",
        "select * from {B} y where k > {I} and k < {J} {SET} select * from {A} x",
        "select {DISTINCT} * from {A} x",
        "select * from {A} x where false",
    ],
    [
        "select min(k) as k, {AGG}(n) as n, cast(null as int) as v from {A} x where false",
        "select min(k) as k, {AGG}(n) as n, cast(null as int) as v from {A} x having false",
        "select min(k) as k, {AGG}(n) as n, cast(null as int) as v from {B} x where k > {I} and k < {J}",
        "select k, {AGG}(n) as n, cast(null as int) as v from {A} x where false group by k",
        "select cast(null as int) as k, cast(0 as bigint) as n, cast(null as int) as v",
    ],
    [
        _BOTH + " {JOIN} (select * from {B} w where false) y on x.k = y.k",
        _BOTH + " {JOIN} {B} y on false",
        "select k, cast(null as int) as n, v from {A} x",
        "select * from {A} x limit 0",
    ],
    # The arms of set operations.
    [
        "(select * from {A} x {SET} select * from {B} y) {SET} select * from {C} z",
        "(select * from {B} y {SET} select * from {A} x) {SET} select * from {C} z",
        "select * from {C} z {SET} (select * from {A} x {SET} select * from {B} y)",
        "(select * from {A} x union all select * from {B} y) {SET} select * from {C} z",
        "(select distinct * from {A} x {SET} select * from {B} y) {SET} select * from {C} z",
    ],
    # DISTINCT and keys that may be needless.
    [
        "select distinct k, {AGG}(n) as n, v from {A} x group by {KEYS}",
        "select k, {AGG}(n) as n, v from {A} x group by {KEYS}",
        "select distinct k, {AGG}(n) as n, v from {A} x group by k, v, n",
        "select k, {AGG}(n) as n, v from {A} x group by k, v, n",
        "select k, {AGG}(n) as n, v from (select *, {I} as one from {A} w) x group by k, one, v",
        "select k, {AGG}(n) as n, v from {A} x group by k, v, k + 1",
        "select k, {AGG}(n) as n, v from (select distinct * from {A} w) x group by {KEYS}",
    ],
    [
        "select {I} as k, {AGG}(n) as n, min(k) as v from {A} x where k {SIGN} {I} and v = {W}",
        "select k, {AGG}(n) as n, min(k) as v from {A} x where k {SIGN} {I} and v = {W} group by k",
        "select {I} as k, {AGG}(n) as n, min(k) as v from {A} x where k {SIGN} {I} and v = {W} group by v",
        "select k, {AGG}(n) as n, min(k) as v from {A} x where k {SIGN} {I} and v = {W} group by k, v",
    ],
    # Aggregates in two stages.
    [
        "select k, cast({AGG}(n) as bigint) as n, min(v) as v from {A} x group by k",
        f"select k, cast({{AGG}}(n) as bigint) as n, min(v) as v from {_SUMS} group by k",
        f"select k, cast(sum(n) as bigint) as n, min(v) as v from {_SUMS} group by k",
        f"select k, sum(n) as n, min(v) as v from {_SUMS} group by k",
        "select k, {AGG}(n) as n, min(v) as v from {A} x group by k",
    ],
    [
        "select k, cast({AGG}(n) as bigint) as n, k as v"
        " from (select k, {INNER} as n from {A} x group by k, v) y group by k",
        "select k, cast({AGG}(n) as bigint) as n, k as v from {A} x group by k",
        "select k, cast({INNER} as bigint) as n, k as v from {A} x group by k",
    ],
    [
        "select max(k) as k, count(*) as n, {AGG}(v) as v from {A} x",
        "select max(k) as k, cast(coalesce(sum(n), 0) as bigint) as n, {AGG}(v) as v"
        " from (select k, count(*) as n, {AGG}(v) as v from {A} x group by k) y",
        "select max(k) as k, cast(sum(n) as bigint) as n, {AGG}(v) as v"
        " from (select k, count(*) as n, {AGG}(v) as v from {A} x group by k) y",
        "select max(k) as k, count(*) as n, {AGG}(distinct v) as v from {A} x",
    ],
    [
        f"select k, cast({{AGG}}(n) as bigint) as n, v from {_STACK} group by k, v",
        "select k, cast({AGG}(n) as bigint) as n, v from (select k, {AGG}(n) as n, v from {A} x group by k, v"
        " {SET} select k, {AGG}(n), v from {B} y group by k, v) z group by k, v",
        "select k, cast(sum(n) as bigint) as n, v from (select k, {AGG}(n) as n, v from {A} x group by k, v"
        " {SET} select k, {AGG}(n), v from {B} y group by k, v) z group by k, v",
    ],
    [
        "select k, {AGG}(distinct n) as n, v from {A} x group by k, v",
        "select k, {AGG}(n) as n, v from (select distinct * from {A} x) y group by k, v",
        "select k, count(*) as n, v from (select distinct * from {A} x) y group by k, v",
        "select k, count(*) filter (where P(n)) as n, v from {A} x group by k, v",
        "select k, count(case when P(n) then 1 end) as n, v from {A} x group by k, v",
        "select k, cast(sum(case when P(n) then 1 else 0 end) as bigint) as n, v from {A} x group by k, v",
    ],
]
# So many seeds in a row pair the forms of one move, with the same operands.
SIBLINGS = 6
_TEST = re.compile(r"\b([PQV])\(((?:[^()]|\([^()]*\))*)\)")


class Moves:
    promised = False
    nested_share = 0.15

    def __init__(self, seed):
        self.random, self.sibling = random.Random(seed // SIBLINGS), seed % SIBLINGS
        self.dialect = self.random.choice(["portable", "duckdb", "postgres"])
        self.is_blurred = self.random.random() < 0.3
        self.columns = self.random.choice(_BLURRED if self.is_blurred else _PLAIN)
        self.constants = _CONSTANTS.get(self.columns[0].replace("c", "s"), ["0", "1", "1.5", "2"])

    def pair(self):
        # Which of two equal values a group keeps is left to chance, so nothing is built on a blurred one.
        is_nested = not self.is_blurred and self.random.random() < self.nested_share
        forms = self.random.sample(list(permutations(self.random.choice(MOVES), 2)), SIBLINGS)[self.sibling]
        pair = self.filled(forms, is_nested)
        return pair if pair[0] != pair[1] else self.pair()

    def filled(self, forms, is_nested=False):
        choose = self.random.choice
        words = {name: choose(options) for name, options in _CHOICES.items()}
        words |= {name: choose("0123") for name in "IJL"} | {"W": choose(self.constants)}
        words |= {"AND": choose(["and", "and", "or"]), "BY": choose(["k", "v", "k, v"])}
        words |= {"DISTINCT": choose(["", "distinct"])}
        tests = {name: self.test(self.constants if name == "V" else "012") for name in "PQV"}
        nested = choose("AAB") if is_nested else None
        tables = {name: self.table(name == nested) for name in "ABC"}
        return tuple(
            _filled(form, tests, words | {name: table[side] for name, table in tables.items()})
            for side, form in enumerate(forms)
        )

    def test(self, constants):
        form, first, second = self.random.choice(_TESTS), *self.random.choices(constants, k=2)
        return lambda subject: f"({form.format(subject, first, second)})"

    def table(self, is_a_move):
        if is_a_move:
            forms = self.random.sample(self.random.choice(MOVES), 2)
            return [f"({sql})" for sql in self.filled(forms if self.random.random() < 0.3 else forms[:1] * 2)]
        table, column = self.random.choices(list(TABLES), [8, 6, 2, 1])[0], self.random.choice(self.columns)
        return [f"raw.{table}{column}"] * 2


def _filled(form, tests, words):
    return _TEST.sub(lambda found: tests[found[1]](found[2]), form).format(**words)
