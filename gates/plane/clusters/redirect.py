"""Points the table names of an author's query at what a run was given. Nothing else of the text changes.

A cluster is shared, and may hold the real tables under those very names.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sqlglot import exp
from sqlglot.optimizer.scope import walk_in_scope
from sqlglot.tokenizer_core import TokenType

from gates.plane.engines.interface import Relation
from gates.plane.failure import ErrorClass, Failure
from gates.profiles import PORTABLE, profile_of
from gates.sql.names import dotted, table_names
from gates.sql.parse import Parsed, parse, sqlglot_dialect
from gates.sql.tokens import end_of

_Edit = tuple[int, int, str]
_Node = TypeVar("_Node", bound=exp.Expr)


@dataclass(frozen=True)
class Redirected:
    text: str
    # Where each unchanged stretch starts, in `text` and in the author's.
    starts: tuple[tuple[int, int], ...]

    def origin(self, offset: int | None) -> int | None:
        if offset is None or not 0 <= offset < len(self.text):
            return None
        here, there = self.starts[bisect_right(self.starts, offset, key=lambda pair: pair[0]) - 1]
        return there + offset - here


def parsed_query(sql: str, dialect: str) -> Parsed:
    """Raises `Failure` unless it is one query."""
    parsed = parse(sql, dialect)
    if parsed.tree is None and (portable := parse(sql, PORTABLE)).tree is not None:
        parsed = portable  # the engine's own parser has the last word
    if parsed.tree is None:
        fault = parsed.faults[0]
        error_class = {"syntax": ErrorClass.SYNTAX, "size": ErrorClass.ENGINE_LIMIT, "depth": ErrorClass.ENGINE_LIMIT}
        spent = ErrorClass.ENGINE_LIMIT if fault.kind == "budget" else ErrorClass.NOT_A_QUERY
        raise Failure(error_class.get(fault.kind, spent), None, fault.start)
    if parsed.tree.find(exp.DML, exp.DDL, exp.Into, exp.Command):
        raise Failure(ErrorClass.NOT_A_QUERY)
    return parsed


def redirect(parsed: Parsed, names: Mapping[Relation, str], search_path: Sequence[str]) -> Redirected:
    """Raises `Failure` for a table that is not among `names`, whether or not the cluster has it."""
    end = next(token.end + 1 for token in reversed(parsed.tokens) if token.token_type is not TokenType.SEMICOLON)
    pieces, starts, length, position = [], [], 0, 0
    for start, stop, text in (*sorted(_edits(parsed, names, search_path)), (end, end, "")):
        starts.append((length, position))
        pieces += [parsed.text[position:start], text]
        length, position = length + start - position + len(text), stop
    return Redirected("".join(pieces), tuple(starts))


def _edits(parsed: Parsed, names: Mapping[Relation, str], search_path: Sequence[str]) -> Iterator[_Edit]:
    given = {_folded(relation): name for relation, name in names.items()}
    tables = list(_tables(parsed, given, search_path))
    bare = {id(table): relation for table, relation in tables if not table.alias}
    # A table with no alias is called by its last part, as it was. But `a.t.x` must then become `t.x`, which another
    # `t` could capture. So a table that is named in that way keeps the name that it is given.
    in_full = list(_named_in_full(parsed, set(bare.values())))
    renamed = {relation for _, relation in in_full}
    for table, relation in tables:
        start, stop = _span(parsed, dotted(table))
        yield start, stop, given[relation]
        if id(table) in bare and relation not in renamed:
            place = _after_sample(parsed, stop) if table.args.get("sample") else stop
            yield place, place, f" as {parsed.text[slice(*_span(parsed, dotted(table)[-1:]))]}"
    for parts, relation in in_full:
        yield *_span(parsed, parts), given[relation]
    done = {id(parts[0]) for parts, _ in in_full}
    for column in _nodes(parsed, exp.Column) if renamed else ():
        first, *rest = dotted(column)
        if rest and id(first) not in done and (meant := bare.get(id(_source_called(first.name, column)))) in renamed:
            yield *_span(parsed, [first]), given[meant]


def _tables(
    parsed: Parsed, given: Collection[Relation], search_path: Sequence[str]
) -> Iterator[tuple[exp.Table, Relation]]:
    assert parsed.tree is not None
    written = table_names(parsed.tree, profile_of(parsed.dialect)).relations
    for table in (each for each in _nodes(parsed, exp.Table) if id(each) in written):
        start = _span(parsed, dotted(table))[0]
        if (relation := _find(_folded(written[id(table)]), given, search_path)) is None:
            raise Failure(ErrorClass.UNKNOWN_NAME, None, start)
        if table.args.get("version"):  # a sample has no history
            raise Failure(ErrorClass.BEYOND_ENGINE, None, start)
        yield table, relation


def _named_in_full(parsed: Parsed, bare: Collection[Relation]) -> Iterator[tuple[list[exp.Expr], Relation]]:
    """The part before the column in each `schema.table.column`."""
    for column in _nodes(parsed, exp.Column):
        parts = dotted(column)[:-1]
        for qualifier in (parts[:size] for size in (3, 2) if size <= len(parts)):
            if relation := _find(_folded([part.name for part in qualifier]), bare, ()):
                yield qualifier, relation
                break


def _source_called(name: str, column: exp.Expr) -> exp.Expr | None:
    """The item of the nearest FROM that has one of this name. None if it has several."""
    select = column.parent_select
    while select is not None:
        clauses = (each for each in walk_in_scope(select) if isinstance(each, exp.From | exp.Join))
        items = (*(each.this for each in clauses), *(select.args.get("laterals") or ()))
        if found := [each for each in items if each.alias_or_name.lower() == name.lower()]:
            return found[0] if len(found) == 1 else None
        select = select.parent_select
    return None


def _after_sample(parsed: Parsed, stop: int) -> int:
    """Where the alias of a table with TABLESAMPLE goes."""
    tokens = [token for token in parsed.tokens if token.start >= stop]
    at = 0
    while sqlglot_dialect(parsed.dialect).ALIAS_POST_TABLESAMPLE and at < len(tokens):
        if tokens[at].text.lower() not in ("tablesample", "repeatable"):
            break
        closer = min(end_of(tokens, at + 2), len(tokens) - 1)
        stop, at = tokens[closer].end + 1, closer + 1
    return stop


def _nodes(parsed: Parsed, kind: type[_Node]) -> Iterator[_Node]:
    assert parsed.tree is not None
    return (each for each in parsed.tree.find_all(kind) if not each.find_ancestor(exp.Hint))


def _find(written: Relation, known: Collection[Relation], search_path: Sequence[str]) -> Relation | None:
    wanted = [(schema.lower(), *written) for schema in search_path if len(written) == 1] + [written]
    for each in wanted:
        # The first of three parts may be left out.
        fitting = [relation for relation in known if relation == each or (len(each) == 2 and relation[1:] == each)]
        if fitting:
            return min(fitting, key=len)
    return None


def _folded(parts: Sequence[str]) -> Relation:
    return tuple(part.lower() for part in parts)


def _span(parsed: Parsed, parts: Sequence[exp.Expr]) -> tuple[int, int]:
    return parsed.span(parts[0])[0], parsed.span(parts[-1])[1]
