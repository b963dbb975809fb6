"""Seeded queries over integer tables that share column names. Most are valid, and an engine says which.

Each name that is looked up is wrapped in «…».
"""

import random

from gates.project.model import Column, Project, Settings, Table
from gates.sql.schema import Schema

TABLES = {"t": ("a", "b", "c"), "u": ("a", "d", "e"), "v": ("b", "d", "f", "g")}
DDL = "create schema s; " + " ".join(
    f"create table s.{table} ({', '.join(f'{column} integer' for column in columns)});"
    for table, columns in TABLES.items()
)
_NAMES = "abcdefgxyz"


def schema(dialect):
    tables = {
        f"s.{name}": Table(f"s.{name}", ("s", name), tuple(Column(column, "integer") for column in columns))
        for name, columns in TABLES.items()
    }
    return Schema(Project(Settings(dialect), tables))


class Queries:
    """A view is a list of (alias, columns), and `slips` is the share of names that are picked blindly."""

    def __init__(self, seed, slips=0.02):
        self.random, self.slips, self.count = random.Random(seed), slips, 0

    def query(self):
        self.count = 0
        return self._query(2, [], {})[0]

    def _chance(self, share):
        return self.random.random() < share

    def _alias(self):
        self.count += 1
        return f"q{self.random.randint(1, self.count) if self._chance(self.slips) else self.count}"

    def _names(self, width):
        return self.random.sample(_NAMES, width)

    def _query(self, depth, outer, ctes, width=None):
        ctes, definitions = dict(ctes), []
        recursive = depth and self._chance(0.08)
        for _ in range(self.random.choice([0, 0, 1, 2]) if depth else 0):
            name = self.random.choice(
                [each for each in ("w1", "w2", "t") if not any(each == d[0] for d in definitions)]
            )
            sql, columns = self._query(depth - 1, outer, ctes)
            listed = self._names(self.random.randint(1, min(3, len(columns)))) if self._chance(0.3) else []
            definitions.append((name, f"{name}{self._list(listed)} as ({sql})"))
            ctes[name] = listed + columns[len(listed) :]
        if recursive and not definitions:
            first = self._names(2)
            step = f"select «{first[0]}» + 1, «{first[1]}» + 1 from «r» where «{first[0]}» between 0 and 3"
            definitions.append(
                ("r", f"recursive r{self._list(first)} as (select «a», «b» from «s.t» union all {step})")
            )
            ctes["r"] = first
        head = f"with {', '.join(text for _, text in definitions)} " if definitions else ""
        if not self._chance(0.15):
            sql, columns = self._select(depth, outer, ctes, width)
            return head + sql, columns
        width = width or self.random.randint(1, 3)
        (left, columns), (right, _) = (self._select(max(depth - 1, 0), outer, ctes, width) for _ in "lr")
        operator = self.random.choice(["union", "union all", "except", "intersect"])
        order = f" order by «{self.random.choice(columns)}»" if self._chance(0.3) else ""
        return f"{head}({left}) {operator} ({right}){order}", columns

    def _list(self, names):
        return f"({', '.join(names)})" if names else ""

    def _item(self, depth, outer, before, ctes):
        alias, kind = self._alias(), self.random.random()
        if depth and kind < 0.25:
            lateral = before and self._chance(0.5)
            sql, columns = self._query(
                depth - 1, before + outer if lateral or self._chance(self.slips) else outer, ctes
            )
            sql = f"{'lateral ' if lateral else ''}({sql})"
        elif kind < 0.3:
            columns = self._names(2)
            return f"(values (1, 2), (2, 1)) as {alias}{self._list(columns)}", (alias, columns)
        elif kind < 0.35:
            call = self.random.choice(["generate_series(1, {} % 3)", "unnest(array[1, {}])"])
            columns = self._names(1) if self._chance(0.7) else []
            call = call.format(self._column(before + outer))
            return f"{call} as {alias}{self._list(columns)}", (alias, columns or [alias])
        else:
            name = self.random.choice(list(ctes) if ctes and self._chance(0.6) else [f"s.{each}" for each in TABLES])
            sql, columns = f"«{name}»", list(ctes.get(name) or TABLES[name[2:]])
            if self._chance(0.25) and all(name.removeprefix("s.") != other for other, _ in before):
                return sql, (name.removeprefix("s."), columns)
        listed = self._names(self.random.randint(1, min(3, len(columns)))) if self._chance(0.15) else []
        return f"{sql} as {alias}{self._list(listed)}", (alias, listed + columns[len(listed) :])

    def _from(self, depth, outer, ctes):
        sql, first = self._item(depth, outer, [], ctes)
        view, joined, star = [first], [first], list(first[1])
        for _ in range(self.random.choice([0, 0, 1, 1, 2])):
            text, item = self._item(depth, outer, view, ctes)
            reads_left = not text.startswith(("«", "("))
            join = self.random.choice(["join", "left join"] + ["right join", "full join"] * (not reads_left))
            left = [name for _, columns in joined for name in columns]
            shared = [name for name in item[1] if left.count(name) == 1 or (name in left and self._chance(0.3))]
            kind, merged = self.random.random(), []
            if kind < 0.2:
                sql, joined = f"{sql}, {text}", []
            elif kind < 0.45 and shared:
                merged = [self.random.choice(shared)]
                sql += f" {join} {text} using («{merged[0]}»)"
            elif kind < 0.52 and shared:
                sql, merged = f"{sql} natural {join} {text}", shared
            else:
                sides = self._column(view if self._chance(0.1) else joined, True), self._column([item], True)
                sql += f" {join} {text} on {sides[0]} = {sides[1]}"
            view, joined = [*view, item], [*joined, item]
            star += [name for name in item[1] if name not in merged]
        return sql, view, star

    def _column(self, view, qualified=False):
        if not view:
            return "2"
        alias, columns = self.random.choice(view[:2] if self._chance(0.5) else view)
        name = self.random.choice(_NAMES if self._chance(self.slips) else columns)
        unique = sum(others.count(name) for _, others in view) < 2
        bare = self._chance(0.6 if unique and not qualified else self.slips * 3)
        return f"«{name}»" if bare else f"«{alias}.{name}»"

    def _value(self, depth, view, ctes):
        kind = self.random.random()
        if kind < 0.12 and depth:
            inner, names = self._query(depth - 1, view, ctes, 1)
            return f"(select max(«{names[0]}») from ({inner}) as inside)"
        if kind < 0.2:
            return f"case when {self._condition(0, view, ctes)} then {self._column(view)} end"
        if kind < 0.35:
            return f"coalesce({self._column(view)}, 0) + {self._column(view)}"
        return self._column(view)

    def _condition(self, depth, view, ctes):
        kind = self.random.random()
        if kind < 0.2 and depth:
            return f"exists ({self._query(depth - 1, view, ctes)[0]})"
        if kind < 0.35 and depth:
            return f"{self._column(view)} in ({self._query(depth - 1, view, ctes, 1)[0]})"
        return f"{self._column(view)} {self.random.choice(['<=', '<>', '>='])} {self._value(depth, view, ctes)}"

    def _select(self, depth, outer, ctes, width):
        tables, own, star = self._from(depth, outer, ctes)
        view, tail = own + outer, ""
        if self._chance(0.4):
            tail += f" where {self._condition(depth, view, ctes)}"
        names = self._names(width or self.random.randint(1, 3))
        if self._chance(0.2):
            key = self._column(own)
            items = [f"{key} as {names[0]}", *(f"max({self._column(own)}) as {name}" for name in names[1:])]
            tail += f" group by {self.random.choice([key, '1', f'«{names[0]}»', f'rollup ({key})'])}"
            tail += f" having min({self._column(own)}) > 0" * self._chance(0.4)
        elif width is None and self._chance(0.2):
            alias, columns = self.random.choice(own)
            items, names = (["*"], star) if self._chance(0.6) else ([f"«{alias}».*"], list(columns))
        else:
            items = [f"{self._value(depth, view, ctes)} as {name}" for name in names]
            if self._chance(0.12):
                items[-1] = f"max({self._column(own)}) over «win» as {names[-1]}"
                tail += f" window win as (partition by {self._column(own)})"
        if self._chance(0.2):
            key = self.random.choice([f"«{self.random.choice(names)}»", "1", self._column(own)])
            tail += f" order by {key}"
        return f"select {'distinct ' * self._chance(0.1)}{', '.join(items)} from {tables}{tail}", names
