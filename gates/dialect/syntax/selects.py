"""One SELECT, from its list to its WINDOW clause."""

from collections.abc import Callable

from gates.dialect.syntax import calls, expressions, queries, tables
from gates.dialect.syntax.keywords import CLAUSE_STARTS, RESERVED
from gates.dialect.syntax.lexer import NUMBER, PARAMETER, STRING
from gates.dialect.syntax.reader import STOPS, Reader, Stuck

_ENDS = STOPS | CLAUSE_STARTS
_AFTER_FROM = _ENDS | {"select", "with", "minus", "lock", "option", "settings", "cluster", "distribute", "sort", "|>"}
_STAR_PATTERNS = frozenset({"like", "ilike", "glob", "similar", "not"})


def select(reader: Reader) -> None:
    if reader.take_noting("from_first", "from"):
        _clause(reader, "from", tables.from_list)
        if reader.take("select"):
            _clause(reader, "select", _select_list)
    else:
        reader.expect("select")
        _clause(reader, "select", _select_list)
        _into(reader)
        if reader.take("from"):
            _clause(reader, "from", tables.from_list)
    if reader.take("where"):
        _clause(reader, "where", expressions.expression)
    _hierarchy(reader)
    if reader.take("group"):
        _clause(reader, "group by", _group_by)
    if reader.take("having"):
        _clause(reader, "having", expressions.expression)
    if reader.take("window"):
        reader.clause = "window"
        reader.comma_list(_named_window)
    if reader.take_noting("qualify", "qualify"):
        _clause(reader, "qualify", expressions.expression)
    if reader.sees("using", "sample"):
        tables.sample(reader)
    _into(reader)


def _clause(reader: Reader, clause: str, read: Callable[[Reader], object]) -> None:
    reader.clause = clause
    try:
        read(reader)
        if reader.word not in _AFTER_FROM and reader.word not in ("start", "connect", "using"):
            listed = clause in ("select", "from", "group by")
            instead = "Add the comma or operator that is missing." if listed else "Join conditions with AND or OR."
            reader.fail(f"the end of the {clause.upper()} clause", instead)
    except Stuck:
        reader.recover(_ENDS)


def _select_list(reader: Reader) -> None:
    first = reader.at
    if reader.take("distinct", "on"):
        with reader.brackets():
            reader.comma_list(expressions.expression)
    else:
        reader.take_any("distinct", "all")
    _top(reader)
    if not reader.take_noting("select_as_struct", "as", "struct"):
        reader.take_noting("select_as_struct", "as", "value")
    if reader.ends_list() and reader.at == first:
        reader.note("empty_select", first - 1)
    else:
        reader.comma_list(_output)


def _top(reader: Reader) -> None:
    first = reader.at
    if reader.sees("top", NUMBER) or (reader.sees("top", "(") and reader.peek(2) in (NUMBER, PARAMETER)):
        reader.advance()
        reader.go_to(reader.after_brackets(reader.at) if reader.word == "(" else reader.at + 1)
        reader.take("percent")
        reader.take("with", "ties")
        reader.note("top", first)


def _output(reader: Reader) -> None:
    if takes_star(reader):
        if reader.take_noting("named_star", "as"):
            reader.label()
        return
    prefix_alias(reader)
    aliased_expression(reader)


def prefix_alias(reader: Reader) -> None:
    is_path = not reader.grammar.prefix_aliases and reader.peek() == ":" and reader.touches_next(1)  # `payload:id`
    if reader.peek() == ":" and reader.is_name() and not is_path:
        reader.go_to(reader.at + 2)
        reader.note("prefix_alias", reader.at - 2)


def aliased_expression(reader: Reader) -> None:
    expressions.expression(reader)
    if reader.take("as"):
        if not foreign_alias(reader):
            reader.label()
    elif reader.word in reader.grammar.need_as or reader.word in RESERVED:
        if reader.peek() in (",", "from") and reader.word not in _ENDS:
            reader.complain(reader.at, f"{reader.word.upper()} is a keyword.", f"Write AS {reader.word}.")
            reader.advance()
    elif reader.is_name() and not (reader.word in ("qualify", "minus") and reader.is_clause_word()):
        reader.advance()


def foreign_alias(reader: Reader) -> bool:
    first = reader.at
    if reader.word == "[":
        reader.go_to(reader.after_brackets(first))
        reader.note("bracketed_name", first)
    return reader.at > first or reader.take_noting("string_alias", STRING)


def takes_star(reader: Reader) -> bool:
    """`*` or `t.*`, with what DuckDB lets follow it."""
    ahead = 0
    while reader.peek(ahead + 1) == "." and (reader.is_name(ahead) or (ahead and reader.is_word(ahead))):
        ahead += 2
    if reader.peek(ahead) != "*" or reader.peek(ahead + 1) == "columns":
        return False
    if ahead:
        star = reader.at + ahead
        reader.name()
        reader.go_to(star)
    reader.advance()
    first = reader.at
    if reader.word == "exclude" or (reader.sees("except", "(") and not queries.starts_query(reader, first + 2)):
        _star_modifier(reader, expressions.operand)
    for word in ("replace", "rename"):
        if reader.word == word:
            _star_modifier(reader, _replacement)
    if reader.word in _STAR_PATTERNS:
        reader.take("not")
        if not reader.take("similar", "to"):
            reader.expect("like", "ilike", "glob")
        reader.expect(STRING)
        reader.note("star_modifier", first)
    return True


def _star_modifier(reader: Reader, item: Callable[[Reader], object]) -> None:
    first = reader.at
    reader.advance()
    if reader.word == "(":
        with reader.brackets():
            reader.comma_list(item)
    else:
        item(reader)
    reader.note("star_modifier", first)


def _replacement(reader: Reader) -> None:
    expressions.expression(reader)
    reader.expect("as")
    reader.label()


def _into(reader: Reader) -> None:
    first = reader.at
    if reader.take("into"):
        reader.skip(CLAUSE_STARTS)
        reader.note_hazard("into", first)


def _hierarchy(reader: Reader) -> None:
    while reader.take_noting("connect_by", "start", "with") or reader.take_noting("connect_by", "connect", "by"):
        reader.skip(CLAUSE_STARTS | {"start", "connect"})


def _group_by(reader: Reader) -> None:
    first = reader.at - 1
    reader.expect("by")
    if reader.word == "all" and reader.peek() in _AFTER_FROM:
        reader.advance()
        reader.note("group_by_all", first)
        return
    if reader.take_any("all", "distinct"):
        reader.note("group_by_quantifier", first)
    reader.comma_list(grouping_key)
    if not reader.take_noting("with_rollup", "with", "rollup"):
        reader.take_noting("with_rollup", "with", "cube")


def grouping_key(reader: Reader) -> None:
    first = reader.at
    if reader.take("(", ")"):
        return
    if reader.take("grouping", "sets"):
        with reader.brackets():
            reader.comma_list(grouping_key)
    elif reader.word in ("rollup", "cube") and reader.peek() == "(":
        reader.advance()
        with reader.brackets():
            reader.comma_list(expressions.expression)
    else:
        expressions.expression(reader)
        if queries.is_constant_key(reader, first):
            reader.note("constant_grouping_key", first)


def _named_window(reader: Reader) -> None:
    reader.name()
    reader.expect("as")
    calls.window(reader)
