"""Queries: WITH, set operations, ORDER BY and LIMIT."""

from gates.dialect.syntax import expressions, selects, tables
from gates.dialect.syntax.keywords import CLAUSE_STARTS, SET_OPERATORS, WRITES
from gates.dialect.syntax.lexer import NUMBER, STRING
from gates.dialect.syntax.reader import STOPS, Reader

_STARTS = frozenset({"select", "with", "table", "from"})
_AFTER_A_QUERY = SET_OPERATORS | {")", "order", "limit", "offset", "fetch", "for"}
_SORT_OPERATORS = ("<", ">", "~<~", "~>~")
_PIVOTS = frozenset({"pivot", "unpivot", "pivot_wider", "pivot_longer"})


def starts_query(reader: Reader, index: int) -> bool:
    """`((select 1) union …` does, and `((select 1) + 1` does not."""
    while reader.word_at(index) == "(":
        if reader.word_at(reader.after_brackets(index)) not in _AFTER_A_QUERY:
            return False
        index += 1
    word = reader.word_at(index)
    if word in _PIVOTS:
        return not reader.grammar.pivot_is_a_name
    return word in _STARTS or (word == "values" and reader.word_at(index + 1) == "(")


def subquery(reader: Reader, *, nested: bool = False, any_order: bool = False) -> bool:
    """A query in brackets. Returns whether it is ordered."""
    outer = reader.clause, reader.inside, reader.nested
    reader.inside, reader.nested = None, reader.nested or nested
    ordered = False
    try:
        with reader.brackets():
            ordered = query(reader, any_order)
    finally:
        reader.clause, reader.inside, reader.nested = outer
    return ordered


def query(reader: Reader, any_order: bool = False) -> bool:
    """With `any_order`, it does not matter which rows a limit keeps."""
    if reader.take("with"):
        reader.take("recursive")
        _common_tables(reader)
    if reader.word in WRITES:
        write(reader)
        return False
    ordered = _term(reader, any_order)
    while reader.word in SET_OPERATORS or reader.word == "minus":
        if not reader.take_noting("minus", "minus"):
            reader.advance()
        reader.take_any("all", "distinct")
        reader.take_noting("union_by_name", "by", "name")
        _term(reader, any_order=False)
        ordered = False
    if reader.word == "order":
        if ordered:
            reader.note("second_order_by", reader.at)
        ordered, reader.clause = True, "order by"
        order_by(reader, whole_query=True)
    _limits(reader, ordered or any_order)
    if reader.word in SET_OPERATORS:
        instead = "Put the query that has ORDER BY or LIMIT in brackets, or move the clause to the very end."
        reader.fail("the end of the query", instead)
    if reader.word in CLAUSE_STARTS:
        instead = "Write each clause once, in this order: FROM, WHERE, GROUP BY, HAVING, WINDOW, ORDER BY, LIMIT."
        reader.fail("the end of the query", instead)
    if reader.word in ("option", "settings", "cluster", "distribute", "sort") or reader.word == "|>":
        first = reader.at
        reader.skip()
        reader.note("pipe_syntax" if reader.words[first] == "|>" else "hint", first)
    return ordered


def write(reader: Reader, up_to: frozenset[str] = STOPS) -> None:
    first = reader.at
    reader.advance()
    reader.skip(up_to)
    reader.note_hazard("write", first)


def _common_tables(reader: Reader) -> None:
    while True:
        reader.name()
        if reader.word == "(" and not starts_query(reader, reader.at + 1):
            reader.names()
        if reader.take_noting("using_key", "using", "key"):
            reader.names()
        reader.expect("as")
        if not reader.take("not", "materialized"):
            reader.take("materialized")
        subquery(reader)
        _search_and_cycle(reader)
        if reader.is_name() and reader.peek() == "as":
            reader.complain(reader.at, "A comma is missing before this CTE.", "Put a comma after the one before it.")
        elif not reader.take(","):
            return
        if reader.word in ("select", "from"):
            reader.note("trailing_comma", reader.at - 1)
            return


def _search_and_cycle(reader: Reader) -> None:
    if reader.take_noting("search_or_cycle", "search"):
        reader.expect("depth", "breadth")
        reader.expect("first")
        reader.expect("by")
        reader.comma_list(Reader.name)
        reader.expect("set")
        reader.name()
    if reader.take_noting("search_or_cycle", "cycle"):
        reader.comma_list(Reader.name)
        reader.expect("set")
        reader.name()
        if reader.take("to"):
            expressions.operand(reader)
            reader.expect("default")
            expressions.operand(reader)
        reader.expect("using")
        reader.name()


def _term(reader: Reader, any_order: bool) -> bool:
    if reader.word == "(":
        return subquery(reader, any_order=any_order)
    if reader.word in ("select", "from"):
        selects.select(reader)
    elif reader.word == "values":
        values(reader)
    elif reader.take("table"):
        tables.table_name(reader)
    elif reader.word in _PIVOTS:
        tables.pivot_statement(reader)
    elif reader.word == "with":
        reader.fail("SELECT", "Write WITH once, at the start, with commas between its queries.")
    else:
        reader.fail("a query", "Write a query: SELECT …, or WITH … SELECT ….")
    return False


def values(reader: Reader) -> None:
    reader.expect("values")
    reader.clause, widths = "values", []
    while True:
        first = reader.at
        with reader.brackets():
            widths.append(reader.comma_list(expressions.expression))
            if widths[-1] != widths[0]:
                message = f"This row has {widths[-1]} values, and the first has {widths[0]}."
                reader.complain(first, message, "Give every row the same number of values.")
        if not reader.sees(",", "(") and not (reader.word == "," and reader.peek() in STOPS):
            return
        reader.advance()
        if reader.word in STOPS:
            reader.note("trailing_comma", reader.at - 1)
            return


def order_by(reader: Reader, whole_query: bool = False) -> None:
    reader.expect("order")
    reader.expect("by")
    if whole_query and reader.take_noting("order_by_all", "all"):
        _direction(reader)
    else:
        reader.comma_list(_output_key if whole_query else _sort_key)


def is_constant_key(reader: Reader, first: int) -> bool:
    """A literal that is no position, as a key of GROUP BY or ORDER BY."""
    word = reader.words[first]
    literal = word in (STRING, "null", "true", "false") or (word == NUMBER and not reader.written(first).isdigit())
    return literal and reader.at == first + 1


def _output_key(reader: Reader) -> None:
    first = reader.at
    expressions.expression(reader)
    if is_constant_key(reader, first):
        reader.note("constant_sort_key", first)
    _direction(reader)


def _sort_key(reader: Reader) -> None:
    expressions.expression(reader)
    _direction(reader)


def _direction(reader: Reader) -> None:
    if reader.word == "using" and reader.peek() in _SORT_OPERATORS:
        reader.take_noting("order_using", "using", reader.peek())
    else:
        reader.take_any("asc", "desc")
    if reader.take("nulls"):
        reader.expect("first", "last")


def _limits(reader: Reader, ordered: bool) -> None:
    reader.clause = "limit"
    seen: set[str] = set()
    first_cut = None
    while reader.word in ("limit", "fetch", "offset", "for"):
        first, clause = reader.at, "limit" if reader.word == "fetch" else reader.word
        if clause in seen and clause != "for":
            break
        seen.add(clause)
        if clause == "for":
            reader.advance()
            reader.skip(CLAUSE_STARTS)
            reader.note_hazard("lock", first)
        elif _cuts_rows(reader) and first_cut is None:
            first_cut = first
    if reader.take("lock", "in", "share", "mode"):
        reader.note_hazard("lock", reader.at - 4)
    if first_cut is not None and not ordered:
        reader.note_hazard("unordered_limit", first_cut)


def _cuts_rows(reader: Reader) -> bool:
    """Reads LIMIT, OFFSET or FETCH. Returns false if it keeps all rows or none, so that their order cannot matter."""
    first, clause = reader.at, reader.word
    reader.advance()
    if clause == "fetch":
        reader.expect("first", "next")
        if reader.word not in ("row", "rows"):
            expressions.operand(reader)
        reader.expect("row", "rows")
        if not reader.take_noting("with_ties", "with", "ties"):
            reader.expect("only")
        return True
    if clause == "limit" and reader.take("all"):
        return False
    if reader.word == NUMBER and reader.peek() == "%" and reader.peek(2) in STOPS | CLAUSE_STARTS:
        reader.advance()
    else:
        expressions.expression(reader)
    harmless = reader.at == first + 2 and reader.written(first + 1).lower() in ("0", "null")
    if clause == "offset":
        reader.take_any("row", "rows")
    elif reader.take_any("%", "percent"):
        reader.note("limit_percent", first)
    elif reader.take(","):
        expressions.expression(reader)
        reader.note("limit_with_comma", first)
    return not harmless
