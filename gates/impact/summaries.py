"""A change in plain words. They quote the two statements, whose names all resolve in the author's view."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from gates.impact.equivalence.spelling import spelling_of
from gates.sql.binder.bound import Bound, Field, Join, Output, Query, Source
from gates.sql.names import unparenthesized

MAX_QUOTE = 80
MAX_PHRASES = 3
_FILTERS = {"where": "the filter", "having": "the filter on groups", "qualify": "the filter on windows"}


@dataclass(frozen=True)
class _Clause:
    # As it is spoken of: "the filter".
    subject: str
    words: tuple[str, ...]
    text: str = field(compare=False)


class _Text:
    def __init__(self, bound: Bound) -> None:
        self.bound, self._spelling = bound, spelling_of(bound.parsed)

    def words(self, node: exp.Expr) -> tuple[str, ...]:
        """Without tables' aliases, which may have been renamed."""
        words = self._spelling.of(node)
        pairs = zip(words, (*words[1:], ""), strict=True)
        return tuple(word for word, after in pairs if "." not in (word, after))

    def quote(self, *nodes: exp.Expr) -> str:
        text = ", ".join(self._spelling.on_one_line(node) for node in nodes)
        return f"`{text if len(text) <= MAX_QUOTE else text[: MAX_QUOTE - 1] + '…'}`"

    def origin(self, output: Output) -> Output | Field:
        """Past the subqueries that only hand it on."""
        while True:
            referent = output.referent or (
                output.expression and self.bound.referent(unparenthesized(output.expression))
            )
            if not isinstance(referent, Field):
                return output
            if referent.output is None or referent.source.kind == "recursion":
                return referent
            output = referent.output

    def describe(self, origin: Output | Field) -> str | None:
        if isinstance(origin, Field):
            return f"{_called(origin.source)}.{origin.column or origin.name}"
        return self.quote(origin.expression) if origin.expression else None

    def inputs(self, output: Output) -> list[Output]:
        columns = output.expression.find_all(exp.Column) if output.expression else ()
        return [*output.arms, *filter(None, map(self._behind, columns))]

    def _behind(self, column: exp.Column) -> Output | None:
        referent = self.bound.referent(column)
        if isinstance(referent, Field):
            return Output(None, None, column, referent=referent)
        return referent if isinstance(referent, Output) else None

    def clauses(self) -> Counter[_Clause]:
        return Counter(clause for query in self.bound.queries for clause in self._clauses_of(query))

    def _clauses_of(self, query: Query) -> Iterator[_Clause]:
        node = query.node
        if query.kind == "set":
            kind = node.key.upper() + ("" if node.args.get("distinct") else " ALL")
            yield _Clause("the set operation", (kind,), kind)
        for join in query.joins:
            subject = f"the join to {_called(join.right[0])}"
            yield _Clause(subject, (_kind(join),), _kind(join))
            if on := join.node.args.get("on"):
                yield self._clause(f"the condition of {subject}", on)
        for key, subject in _FILTERS.items():
            if clause := node.args.get(key):
                operands = clause.this.flatten(unnest=False) if isinstance(clause.this, exp.And) else [clause.this]
                yield from (self._clause(subject, operand) for operand in operands)
        if distinct := node.args.get("distinct") if query.kind == "select" else None:
            on = distinct.args.get("on")
            names = sorted(output.name or "" for output in query.outputs)
            yield self._clause("DISTINCT ON", on) if on else _Clause("DISTINCT", (*names,), f"({', '.join(names)})")
        if (group := node.args.get("group")) and group.expressions:
            yield self._clause("the grouping", *map(self._key, group.expressions))
        if order := node.args.get("order"):
            yield self._clause("the order", *order.expressions)
        for key in ("limit", "offset"):
            if (clause := node.args.get(key)) and (amount := clause.expression or clause.args.get("count")):
                yield self._clause(f"the {key}", amount)

    def _key(self, node: exp.Expr) -> exp.Expr:
        output = self.bound.referent(node)
        return output.expression if isinstance(output, Output) and output.expression else node

    def _clause(self, subject: str, *nodes: exp.Expr) -> _Clause:
        return _Clause(subject, tuple(word for node in nodes for word in self.words(node)), self.quote(*nodes))


class Summaries:
    def __init__(self, before: Bound, after: Bound) -> None:
        self._old, self._new = _Text(before), _Text(after)

    def of_rows(self) -> str:
        old, new = self._old.clauses(), self._new.clauses()
        gone, come = list(old - new), list(new - old)
        phrases = []
        for subject in dict.fromkeys(clause.subject for clause in gone + come):
            was, now = (" and ".join(each.text for each in side if each.subject == subject) for side in (gone, come))
            if was and now:
                phrases.append(f"{subject} went from {was} to {now}")
            elif "join to" not in subject:
                phrases.append(f"{subject} {was} was removed" if was else f"{subject} {now} was added")
            elif subject.startswith("the join"):
                phrases.append(f"{subject} was removed" if was else f"{_article(now)} {now}{subject[3:]} was added")
        before, after = self._old.bound.tables, self._new.bound.tables
        said = " ".join(phrases)
        for verb, names, others in (("no longer reads", before, after), ("now reads", after, before)):
            if only := [name for name in names if name not in others and f"to {_short(name)} " not in said]:
                phrases.append(f"it {verb} {', '.join(only[:MAX_PHRASES])}")
        more = ["and more"] if len(phrases) > MAX_PHRASES else []
        return "; ".join(phrases[:MAX_PHRASES] + more) or "the rows are chosen differently"

    def of_column(self, name: str, before: Output, after: Output) -> str | None:
        """The first difference in how it is written, in this select list or in those under it. None for none."""
        pending, seen = [(before, after, name)], set()
        for old_output, new_output, subject in pending:
            old, new = self._old.origin(old_output), self._new.origin(new_output)
            if (old, new) in seen:
                continue
            seen.add((old, new))
            was, now = self._old.describe(old), self._new.describe(new)
            if isinstance(old, Output) and isinstance(new, Output) and self._same_words(old, new):
                inputs = zip(self._old.inputs(old), self._new.inputs(new), strict=False)
                pending += [(one, other, subject if old.arms else f"an input of {name}") for one, other in inputs]
            elif was != now or isinstance(old, Output):
                return f"{subject} went from {was} to {now}" if was and now and was != now else f"{name} is rewritten"
        return None

    def _same_words(self, old: Output, new: Output) -> bool:
        if old.expression is None or new.expression is None:
            return old.expression is new.expression and len(old.arms) == len(new.arms)
        return self._old.words(old.expression) == self._new.words(new.expression)


def _kind(join: Join) -> str:
    conditioned = join.node.args.get("on") or join.merged
    return join.node.side or join.node.kind or ("INNER" if conditioned else "CROSS")


def _article(word: str) -> str:
    return "an" if word[0] in "AEIOU" else "a"


def _called(source: Source) -> str:
    named = source.node.name if isinstance(source.node, exp.Table) else None
    return _short(source.table) if source.table else named or source.alias or "a subquery"


def _short(table: str) -> str:
    return table.rpartition(".")[2]
