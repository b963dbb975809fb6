"""Random pairs of queries. Each part of a pair is the same, a sound rewrite, or a near miss that looks like one."""

import random
from dataclasses import dataclass, field

COLUMNS = {
    "a": "integer",
    "b": "integer",
    "d": "decimal(6,2)",
    "f": "double precision",
    "r": "real",
    "s": "text",
    "u": "text",
    "p": "boolean",
    "q": "boolean",
    "dt": "date",
    "ts": "timestamp",
}
TABLES = {"t1": 14, "t2": 7, "t3": 5, "t0": 0}
VALUES = {
    "int": ["0", "1", "2", "3", "-1"],
    "num": ["0.1", "0.5", "1.0", "1.50", "2", "0.25"],
    "text": ["'a'", "'A'", "'b'", "''", "'1'"],
    "bool": ["true", "false"],
    "date": ["date '2024-01-01'", "date '2024-01-02'", "timestamp '2024-01-01 12:00:00'"],
}
KINDS = {"int": "ab", "num": "dfr", "text": "su", "bool": "pq", "date": ["dt", "ts"]}

# Result, then the form, its sound rewrites and its near misses. A letter in braces is an operand of that kind:
# i integer, n number, t text, b boolean, d date, v one kind throughout; a capital is a constant.
FORMS = {
    "bool": [
        ("{b0} and {b1}", ["{b1} and {b0}", "not (not {b0} or not {b1})", "{b0} and {b1} and {b0}"], ["{b0} or {b1}"]),
        ("{b0} or {b1}", ["{b1} or {b0}", "not (not {b0} and not {b1})"], ["{b0} or (not {b0} and {b1})"]),
        ("{b0} and ({b1} or {b2})", ["{b0} and {b1} or {b2} and {b0}"], ["{b0} and {b1} or {b2}"]),
        ("{b0} or ({b0} and {b1})", ["{b0}", "not not {b0}"], ["{b0} is true", "coalesce({b0}, false)"]),
        ("{b0} or not {b0}", ["not ({b0} and not {b0})", "{b0} = {b0}"], ["true", "{b0} is not null"]),
        ("not {b0}", ["{b0} = false", "{b0} <> true"], ["{b0} is not true", "{b0} is false"]),
        ("{b0} is true", ["coalesce({b0}, false)", "case when {b0} then true else false end"], ["{b0}"]),
        ("{b0} is not false", ["{b0} or {b0} is null", "not ({b0} is false)"], ["{b0} is true"]),
        ("{v0} < {v1}", ["{v1} > {v0}", "not {v0} >= {v1}", "{v0} <= {v1} and {v0} != {v1}"], ["{v0} <= {v1}"]),
        ("{v0} = {V1}", ["{V1} = {v0}", "not ({v0} <> {V1})", "{v0} in ({V1})"], ["{v0} is not distinct from {V1}"]),
        ("{v0} = {v0}", ["not ({v0} <> {v0})"], ["true", "{v0} is not null"]),
        ("{v0} is not null", ["not {v0} is null", "not ({v0} is null)"], ["{v0} = {v0}", "{v0} <> null"]),
        ("{v0} is distinct from {v1}", ["not ({v1} is not distinct from {v0})"], ["{v0} <> {v1}"]),
        ("{i0} between {i1} and {I2}", ["{i0} >= {i1} and {I2} >= {i0}"], ["{i0} between {I2} and {i1}"]),
        ("{i0} not between {I1} and {I2}", ["{i0} < {I1} or {i0} > {I2}"], ["{i0} <= {I1} or {i0} > {I2}"]),
        ("{v0} between {v1} and {v2}", [], ["{v0} >= {v1} and {v0} <= {v2}"]),
        ("{i0} in ({I1}, {I2})", ["{i0} = {I2} or {i0} = {I1}", "{i0} in ({I2}, {I1}, {I2})"], ["{i0} in ({I1})"]),
        ("{v0} in ({V1}, {V2})", [], ["{v0} = {V1} or {v0} = {V2}", "{v0} in ({V2}, {V1})"]),
        ("{v0} in ({v1}, {v2})", [], ["{v0} = {v1} or {v0} = {v2}", "{v0} in ({v2}, {v1})"]),
        ("{t0} not in ({T1}, null)", ["{t0} <> {T1} and {t0} <> null"], ["{t0} <> {T1}"]),
        ("{t0} not like 'a%'", ["not ({t0} like 'a%')"], ["{t0} not ilike 'a%'", "{t0} not like 'A%'"]),
        ("{i0} > 1 + 1", ["{i0} > 2", "{i0} > 5 - 3"], ["{i0} >= 2", "{i0} > 4 / 2", "{i0} > 5 / 2", "{i0} > 2.0"]),
        ("({i0}, {t1}) is not null", [], ["not (({i0}, {t1}) is null)"]),
        ("({i0}, {i1}) < ({i2}, 1)", [], ["not (({i0}, {i1}) >= ({i2}, 1))", "({i2}, 1) > ({i0}, {i1})"]),
        ("({b0} = {b1}) is null", ["{b0} is null or {b1} is null"], ["{b0} = {b1} is null", "{b0} = ({b1} is null)"]),
        ("({b0} = {b1}) is true", [], ["{b1} = {b0} is true", "{b0} = ({b1} is true)", "{b0} = {b1} is true"]),
        (
            "{i0} in (select a from raw.t3 z)",
            ["{i0} = any (select y.a from raw.t3 y)"],
            ["{i0} in (select b from raw.t3)"],
        ),
        (
            "{i0} not in (select z.a from raw.t3 z)",
            ["{i0} <> all (select z.a from raw.t3 z)"],
            ["not exists (select 1 from raw.t3 z where z.a = {i0})", "{i0} <> any (select z.a from raw.t3 z)"],
        ),
        (
            "exists (select 1 from raw.t3 z where z.a = {i0})",
            ["exists (select * from raw.t3 z where {i0} = z.a)"],
            ["exists (select count(*) from raw.t3 z where z.a = {i0})", "{i0} in (select z.a from raw.t3 z)"],
        ),
    ],
    "int": [
        ("{i0} + {i1}", ["({i0}) + ({i1})"], ["{i1} + {i0}", "{i0} - {i1}"]),
        ("{i0} - {i1} - {i2}", ["({i0} - {i1}) - {i2}"], ["{i0} - ({i1} - {i2})"]),
        ("{i0} * (2 + 1)", ["{i0} * 3"], ["{i0} * 2 + 1", "{i0} * 3.0"]),
        ("{i0} * 0", ["{i0} * (1 - 1)"], ["0"]),
        ("{i0} % 2", ["mod({i0}, 2)"], ["mod({i0}, 3)"]),
        ("abs({i0})", ["ABS( {i0} )"], ["{i0}", "sign({i0})"]),
        ("cast({n0} as int)", ["({n0})::integer", "cast({n0} as int4)"], ["cast(floor({n0}) as int)"]),
        ("length({t0})", [], ["ascii({t0})"]),
        ("nullif({i0}, 1)", ["case when {i0} = 1 then null else {i0} end"], ["case when {i0} <> 2 then {i0} end"]),
        ("(select max(z.a) from raw.t3 z where z.b < {i0})", [], ["(select max(z.b) from raw.t3 z where z.b < {i0})"]),
    ],
    "num": [
        ("{n0} * (1.5 + 0.5)", ["{n0} * 2.0"], ["{n0} * 2", "{n0} * 2.00"]),
        ("{i0} * (1 / 2)", [], ["{i0} * 0.5", "{i0} * 0", "{i0} * 1 / 2"]),
        ("{n0} + {i1}", [], ["{n0} + {i1} * 1.0"]),
        ("cast({n0} as decimal(9,1))", ["({n0})::numeric(9, 1)"], ["cast({n0} as decimal(9,2))", "({n0})::numeric"]),
        ("cast({n0} as double precision)", ["({n0})::float8"], ["({n0})::float", "({n0})::real"]),
        ("cast({n0} as float)", [], ["({n0})::float8", "({n0})::real"]),
        ("coalesce({i0}, {n1})", [], ["case when {i0} is null then {n1} else {i0} end"]),
        ("-{i0} ^ 2", [], ["-({i0} ^ 2)", "(-{i0}) ^ 2", "power(-{i0}, 2)"]),
    ],
    "text": [
        ("{t0} || {t1}", ["({t0}) || {t1}"], ["concat({t0}, {t1})", "{t1} || {t0}"]),
        ("{t0} || ('a' || 'b')", [], ["{t0} || 'ab'", "{t0} || 'ba'"]),
        ("upper({t0})", ["UPPER({t0})"], ["lower({t0})"]),
        ("cast({v0} as text)", ["({v0})::varchar"], ["({v0})::char", "({v0})::varchar(1)", "({v0})::char varying"]),
        ("trim(leading 'a' from {t0})", [], ["trim(both 'A' from {t0})", "trim(trailing 'b' from {t0})"]),
        ("substring({t0} from 1 for 1)", [], ["substring({t0} from 2 for 1)", "substr({t0}, 1, 1)"]),
    ],
    "date": [("date_trunc('day', cast({d0} as timestamp))", [], ["date_trunc('hour', cast({d0} as timestamp))"])],
}
# Of the kind that is asked for, which is `v`.
CHOICES = [
    (
        "case when {b0} then {v1} end",
        ["case when {b0} then {v1} else null end"],
        ["case when not {b0} then null else {v1} end"],
    ),
    (
        "case when {b0} then {v1} else {v2} end",
        ["case when {b0} is true then {v1} else {v2} end"],
        ["case when not {b0} then {v2} else {v1} end", "case when {b0} is not true then {v2} else {v1} end"],
    ),
    (
        "case when {b0} then {v1} when {b2} then {v3} end",
        [],
        [
            "case when {b2} then {v3} when {b0} then {v1} end",
            "case when {b0} then {v1} else case when {b2} then {v3} end end",
        ],
    ),
    (
        "case {i0} when 1 then {v1} when null then {v2} end",
        ["case when {i0} = 1 then {v1} when {i0} = null then {v2} end"],
        ["case when {i0} = 1 then {v1} when {i0} is null then {v2} end", "case when {i0} = 1 then {v1} end"],
    ),
    (
        "coalesce({v0}, {v1}, {v2})",
        [],
        ["coalesce({v1}, {v0}, {v2})", "coalesce(coalesce({v0}, {v1}), {v2})", "coalesce({v0}, {v1})"],
    ),
]
AGGREGATES = [
    ("count(*)", ["count(1)"], ["count(null)", "count(distinct 1)"]),
    ("count({v0})", [], ["count(*)", "count(distinct {v0})"]),
    ("sum({i0})", ["SUM({i0})"], ["sum(distinct {i0})", "max({i0})"]),
    ("min({i0}) filter (where {b1})", ["min({i0}) filter (where {b1} is true)"], ["min({i0})"]),
]
DIRECTIONS = [
    ("", [" asc", " nulls last", " asc nulls last"], [" desc", " nulls first"]),
    (" desc", [], [" desc nulls first", " desc nulls last"]),
    (" desc nulls last", [], [" desc nulls first", " desc"]),
]
FRAMES = [
    ("", [" range unbounded preceding"], [" range between unbounded preceding and unbounded following"]),
    (" groups 1 preceding", [" groups between 1 preceding and current row"], [" groups 1 preceding exclude group"]),
]
JOINS = [
    ("join", ["inner join"], ["left join"]),
    ("left join", ["left outer join"], ["join", "right join", "full join"]),
    ("right join", ["right outer join"], ["left join"]),
    ("full join", ["full outer join"], ["left join"]),
]
_LETTERS = {"i": "int", "n": "num", "t": "text", "b": "bool", "d": "date"}


@dataclass
class Item:
    """Something in FROM, on both sides. `hoisted` is a filter that the second side has yet to apply."""

    sql: tuple[str, str]
    columns: dict[str, list[tuple[str, str]]]
    hoisted: list[str] = field(default_factory=list)


def each(form, *twins, **named):
    """Fills `form`, or a pair of forms, once for each side."""
    forms = (form, form) if isinstance(form, str) else form
    return tuple(
        forms[side].format(*(twin[side] for twin in twins), **{key: twin[side] for key, twin in named.items()})
        for side in (0, 1)
    )


def listed(twins, separator=", "):
    return tuple(separator.join(twin[side] for twin in twins) for side in (0, 1))


class Twins:
    dialect = "portable"
    is_blurred = False

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.risk = self.random.choice([0, 0.1, 0.2, 0.4])
        # Whether every rewrite so far is one that must be proven.
        self.promised = True
        self.ctes = ([], [])
        self.names = 0

    def pair(self):
        twin, _ = self.query(depth=self.random.choices([0, 1, 2], [14, 5, 1])[0])
        twin = tuple(
            f"with {', '.join(ctes)} {sql}" if ctes else sql for sql, ctes in zip(twin, self.ctes, strict=True)
        )
        if twin[0] == twin[1]:
            self.promised, self.ctes = True, ([], [])
            return self.pair()
        return twin[::-1] if self.chance(0.5) else twin

    def chance(self, share):
        return self.random.random() < share

    def slip(self):
        slipped = self.chance(self.risk)
        self.promised &= not slipped
        return slipped

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def vary(self, forms):
        form, sound, near = self.random.choice(forms)
        if self.slip():
            return form, self.random.choice(near)
        return form, self.random.choice(sound) if sound and self.chance(0.6) else form

    def fill(self, forms, columns, depth, kind=None):
        kind = kind or self.random.choice(list(KINDS))
        pair, operands = self.vary(forms), {}
        for key in sorted({part[:2] for form in pair for part in form.split("{")[1:]}):
            wanted = _LETTERS.get(key[0].lower(), kind)
            operands[key] = self.constant(wanted) if key[0].isupper() else self.value(wanted, columns, depth - 1)
        return each(pair, **operands)

    def constant(self, kind):
        value = self.random.choice(VALUES[kind])
        return (f"({value})" if value[0] == "-" else value,) * 2

    def value(self, kind, columns, depth):
        if depth > 0 and self.chance(0.7):
            choice = self.chance(0.2)
            return each("({})", self.fill(CHOICES if choice else FORMS[kind], columns, depth, kind if choice else None))
        if not columns.get(kind) or self.chance(0.08):
            return self.constant(kind)
        column = self.random.choice(columns[kind])
        return (column[0], self.random.choice(columns[kind])[1]) if self.chance(0.3) and self.slip() else column

    def condition(self, columns):
        return each("({})", self.fill(FORMS["bool"], columns, self.random.choice([1, 1, 1, 2])))

    def table(self):
        table = self.random.choices(list(TABLES), [8, 6, 3, 1])[0]
        alias = self.name("x")
        aliases = (alias, self.name("y") if self.chance(0.3) else alias)
        columns = {kind: [each("{}." + name, aliases) for name in names] for kind, names in KINDS.items()}
        return Item(each(f"raw.{table} {{}}", aliases), columns)

    def named(self, sql, side):
        if self.chance(0.5):
            return f"({sql})"
        name = self.name("c")
        self.ctes[side].append(f"{name} as ({sql})")
        return name

    def item(self, depth):
        if depth and self.chance(0.5):
            twin, kinds = self.query(depth - 1)
            alias = self.name("x")
            columns = {}
            for name, kind in kinds.items():
                columns.setdefault(kind, []).append((f"{alias}.{name}",) * 2)
            return Item(tuple(f"{self.named(twin[side], side)} {alias}" for side in (0, 1)), columns)
        table = self.table()
        if self.chance(0.6):
            return table
        # A subquery on the first side, inlined on the second.
        alias, kinds = self.name("x"), ["int", *self.random.sample(list(KINDS), 2)]
        values = [self.value(kind, table.columns, 1) for kind in kinds]
        self.promised &= not any(value[0].startswith("'") for value in values)
        kept = self.condition(table.columns) if self.chance(0.5) else None
        items = ", ".join(f"{value[0]} as k{index}" for index, value in enumerate(values))
        inner = f"select {items} from {table.sql[0]}" + (f" where {kept[0]}" if kept else "")
        columns = {}
        for index, (kind, value) in enumerate(zip(kinds, values, strict=True)):
            # In a key, a bare number would be a position.
            inlined = f"({value[1]} + 0)" if value[1][0].isdigit() else value[1]
            self.promised &= inlined == value[1]
            columns.setdefault(kind, []).append((f"{alias}.k{index}", value[1] if self.chance(0.5) else inlined))
        return Item((f"{self.named(inner, 0)} {alias}", table.sql[1]), columns, [kept[1]] if kept else ["true"])

    def joined(self, left, right):
        columns = {kind: left.columns.get(kind, []) + right.columns.get(kind, []) for kind in KINDS}
        on = each("{} = {}", *(self.value("int", side.columns, 0) for side in (left, right)))
        if self.chance(0.3):
            on = each("{} and {}", on, self.condition(columns))
        kinds = self.vary(self.random.choices(JOINS, [5, 5, 1, 1]))
        hoisted, after = left.hoisted + right.hoisted, on[1]
        # Inlining is sound across a join only on a side that is kept.
        self.promised &= not {"join": [], "left join": right.hoisted, "right join": left.hoisted}.get(kinds[0], hoisted)
        if right.hoisted and self.chance(0.7):
            hoisted, after = left.hoisted, " and ".join([after, *right.hoisted])
            self.promised &= kinds[0] == "join"
        sql = each("{} {} {} on {}", left.sql, kinds, right.sql, (on[0], after))
        if (kinds[0] == "join" and self.chance(0.4)) or self.slip():
            sql, hoisted = (sql[0], f"{left.sql[1]} cross join {right.sql[1]}"), [*hoisted, after]
        elif self.chance(0.15):
            mirrored = {"left join": "right join", "right join": "left join"}.get(kinds[0], kinds[0])
            inner = f"({left.sql[1]})" if " join " in left.sql[1].rpartition(")")[2] else left.sql[1]
            sql, self.promised = (sql[0], f"{right.sql[1]} {mirrored} {inner} on {after}"), False
        return Item(sql, columns, hoisted)

    def query(self, depth, kinds=None):
        """Both sides, and the kind of each output."""
        kinds = kinds or {
            f"o{index}": self.random.choice(list(KINDS)) for index in range(self.random.choice([1, 1, 2, 3]))
        }
        if depth and self.chance(0.15):
            arms = [each("({})", self.query(depth - 1, kinds)[0]) for _ in range(2)]
            forms = [("union all", [], ["union"]), ("union", ["union distinct"], ["union all", "intersect"])]
            forms += [("except", [], ["except all"]), ("intersect all", [], ["intersect"])]
            return each("{} {} {}", arms[0], self.vary(forms), arms[1]), kinds
        source = self.item(depth)
        for _ in range(self.random.choices([0, 1, 2], [12, 5, 1])[0]):
            source = self.joined(source, self.item(depth))
        filters = [self.condition(source.columns) for _ in range(self.random.choices([0, 1, 2], [5, 3, 1])[0])]
        where = [each[0] for each in filters], [each[1] for each in filters][::-1] + source.hoisted
        tail = tuple(f" where {' and '.join(side)}" if side else "" for side in where)
        values, grouping = self.grouped(source.columns, kinds) if self.chance(0.25) else self.ungrouped(source, kinds)
        items = [each(f"{{}} as {name}", value) for name, value in zip(kinds, values, strict=True)]
        if self.slip():
            extra = self.random.choice(["1", "count(*)", "unnest(array[1, 2])", "null"])
            items.insert(self.random.randrange(len(items) + 1), ("", f"{extra} as extra"))
        select = tuple(", ".join(filter(None, (item[side] for item in items))) for side in (0, 1))
        distinct = self.vary([("", ["all "], ["distinct "])] * 6 + [("distinct ", [], [""])])
        twin = each("select {}{} from {}{}{}{}", distinct, select, source.sql, tail, grouping, self.limit(kinds))
        return self.wrapped(twin, kinds), kinds

    def ungrouped(self, source, kinds):
        values = []
        for kind in kinds.values():
            if kind == "int" and self.chance(0.25):
                function = self.fill([*AGGREGATES, ("rank()", [], ["dense_rank()"])], source.columns, 1)
                keys = [self.value(each, source.columns, 0) for each in ("bool", "text", "int")]
                partition = listed(keys[:2])[0], listed(keys[1::-1])[1]
                over = (function, partition, keys[2], self.vary(DIRECTIONS), self.vary(FRAMES))
                values.append(each("{} over (partition by {} order by {}{}{})", *over))
            else:
                values.append(self.value(kind, source.columns, self.random.choice([0, 1, 2])))
        return values, ("", "")

    def grouped(self, columns, kinds):
        # An engine matches a key by its spelling, so each is spelled once.
        keys = {kind: self.random.choice(columns[kind]) for kind in sorted(set(kinds.values())) if columns.get(kind)}
        if "bool" in keys and self.chance(0.3):
            keys["bool"] = self.condition(columns)
        if "int" in keys and self.chance(0.7):
            del keys["int"]
        visible = {kind: [key] for kind, key in keys.items()}
        visible["int"] = [*visible.get("int", []), self.fill(AGGREGATES, columns, 1)]
        values = [self.value(kind, visible, self.random.choice([0, 0, 1])) for kind in kinds.values()]
        written = listed(list(keys.values()))[0], listed(list(keys.values())[::-1])[1]
        forms = [("{}", [], ["rollup({})"])] * 4 + [("cube({})", [], ["rollup({})", "{}"])]
        grouping = each(" group by {}", each(self.vary(forms), written)) if keys else ("", "")
        self.promised &= "cube" not in grouping[0] and not any(key[1][0].isdigit() for key in keys.values())
        having = each(" having {}", self.condition(visible)) if self.chance(0.3) else ("", "")
        return values, each("{}{}", grouping, having)

    def limit(self, kinds):
        if not self.chance(0.12):
            return "", ""
        # By every output, so that no tie is left to chance.
        keys = [
            each("{}{}", (name, str(position) if self.chance(0.5) else name), self.vary(DIRECTIONS))
            for position, name in enumerate(kinds, 1)
        ]
        count = self.vary([("limit 3", ["fetch first 3 rows only", "limit 3 offset 0"], ["limit 3 offset 1", ""])])
        return each(" order by {} {}", listed(keys), count)

    def wrapped(self, twin, kinds):
        if not self.chance(0.2):
            return twin
        outputs = self.random.choice(["*", ", ".join(kinds)])
        return twin[0], f"select {outputs} from {self.named(twin[1], 1)} {self.name('w')}"
