"""FROM: tables, joins and what may follow a table."""

from gates.dialect.outline import TableUse
from gates.dialect.syntax import calls, expressions, queries, selects, types
from gates.dialect.syntax.keywords import CLAUSE_STARTS, JOIN_STARTS
from gates.dialect.syntax.lexer import NUMBER, PARAMETER, STRING
from gates.dialect.syntax.reader import Reader
from gates.profiles import profile_of

# Words that are an alias, unless one of these follows them.
_NO_ALIAS_BEFORE = {
    "asof": JOIN_STARTS | {"semi", "anti"},
    **dict.fromkeys(("semi", "anti", "positional"), frozenset({"join"})),
    **dict.fromkeys(("pivot", "unpivot", "at", "before", "match_recognize"), frozenset({"(", "include", "exclude"})),
    **dict.fromkeys(("connect", "cluster", "distribute", "sort"), frozenset({"by"})),
    **dict.fromkeys(("use", "force", "ignore"), frozenset({"index"})),
    "start": frozenset({"with"}),
    "lock": frozenset({"in"}),
    "minus": frozenset({"select"}),
}
_SAMPLE_METHODS = ("system", "bernoulli", "reservoir")


def from_list(reader: Reader) -> None:
    reader.comma_list(_joined)


def _joined(reader: Reader) -> bool:
    """Returns whether there is a join."""
    _item(reader)
    first = reader.at
    while _join(reader):
        pass
    return reader.at > first


def _join(reader: Reader) -> bool:
    first = reader.at
    if reader.take_noting("apply", "cross", "apply") or reader.take_noting("apply", "outer", "apply"):
        _item(reader)
        return True
    if reader.take_noting("lateral_view", "lateral", "view"):
        reader.skip(CLAUSE_STARTS | JOIN_STARTS | {"lateral"})
        return True
    if reader.take("cross", "join") or reader.take_noting("positional_join", "positional", "join"):
        _item(reader)
        return True
    natural = reader.take("natural")
    reader.take_noting("asof_join", "asof")
    sided = reader.take_any("left", "right", "full")
    reader.take("outer" if sided else "inner")
    if reader.take_any("semi", "anti"):
        reader.note("sided_semi_join" if sided else "semi_join", first)
    if reader.at == first and reader.word != "join":
        return False
    reader.expect("join")
    _item(reader)
    if not natural:
        _condition(reader, first)
    return True


def _condition(reader: Reader, join: int) -> None:
    end_of_table = reader.span(join)
    while reader.word not in ("on", "using") and _join(reader):  # `a join b join c on … on …`
        pass
    if reader.take("on"):
        reader.clause = "on"
        expressions.expression(reader)
    elif reader.take("using"):
        reader.names()
        if reader.take_noting("using_alias", "as"):
            reader.name()
    else:
        reader.complain_at(end_of_table, "This join has no condition.", "Add ON or USING, or write CROSS JOIN.")


def _item(reader: Reader) -> None:
    reader.clause = "from"
    selects.prefix_alias(reader)
    first = reader.at
    lateral = reader.take("lateral")
    needs_alias = False
    if reader.word == "(":
        needs_alias = _bracketed(reader, lateral)
    elif reader.sees("values", "("):
        reader.note("bare_values", first)
        queries.values(reader)
    elif reader.take_noting("table_wrapper", "table", "("):
        reader.go_to(reader.at - 1)
        reader.skip_brackets()
    elif reader.take_noting("rows_from", "rows", "from"):
        with reader.brackets():
            reader.comma_list(_one_of_several)
        reader.take("with", "ordinality")
    elif calls.starts_call(reader):
        _function(reader)
        _takes_definitions(reader)
    elif lateral:
        reader.fail("a subquery or a function", "Remove LATERAL: a table has no use for it.")
    else:
        table_name(reader)
    _suffixes(reader, after_alias=False)
    if not _alias(reader) and needs_alias and reader.word_at(first - 1) != ":":
        reader.note("subquery_without_alias", first)
    _suffixes(reader, after_alias=True)


def _bracketed(reader: Reader, lateral: bool) -> bool:
    """Returns whether it is a subquery."""
    if queries.starts_query(reader, reader.at + 1):
        queries.subquery(reader, nested=lateral)
        return True
    with reader.brackets():
        doubled = reader.word == "(" and reader.word_at(reader.after_brackets(reader.at)) == ")"
        if lateral or not (_joined(reader) or doubled):
            reader.fail("JOIN", "Remove the brackets: in FROM, they hold a query or a join.")
    return False


def _function(reader: Reader) -> None:
    calls.call(reader, as_table=True)
    reader.take("with", "ordinality")


def _one_of_several(reader: Reader) -> None:
    calls.call(reader, as_table=True)
    _takes_definitions(reader)


def _takes_definitions(reader: Reader) -> None:
    """`f() AS (a integer)`, with no alias."""
    if reader.grammar.bare_column_definitions and reader.sees("as", "("):
        reader.advance()
        with reader.brackets():
            reader.comma_list(_column)


def table_name(reader: Reader) -> None:
    first = reader.at
    if reader.take_any(STRING, PARAMETER):
        reader.note_hazard("file" if reader.words[first] == STRING else "parameter", first)
        return
    only = reader.take_noting("only", "only")
    bracketed = only and reader.take("(")
    named = reader.at
    parts: list[str] = []
    while not parts or reader.take("."):
        if reader.word == "[":
            selects.foreign_alias(reader)
            parts.append("")
        else:
            parts.append(reader.label() if parts else reader.name())
    reader.outline.tables.append(TableUse(tuple(part.lower() for part in parts), *reader.span(named)))
    if bracketed:
        reader.expect(")")
    elif not only:
        reader.take_noting("descendants", "*")


def _alias(reader: Reader) -> bool:
    if reader.take("as"):
        if not selects.foreign_alias(reader):
            reader.name()
    elif reader.is_name() and not _opens_clause(reader):
        reader.name()
    else:
        return False
    if reader.word == "(":
        with reader.brackets():
            reader.comma_list(_column)
    return True


def _opens_clause(reader: Reader) -> bool:
    if reader.word == "qualify":
        return reader.is_clause_word()
    return reader.peek() in _NO_ALIAS_BEFORE.get(reader.word, ()) or _is_bare_sample(reader)


def _is_bare_sample(reader: Reader) -> bool:
    return reader.sees("sample", "(", NUMBER) or (reader.word == "sample" and reader.peek() in _SAMPLE_METHODS)


def _column(reader: Reader) -> None:
    first = reader.at
    reader.name()
    if reader.is_name():
        types.type_name(reader)
        reader.note("column_definitions", first)


def _suffixes(reader: Reader, after_alias: bool) -> None:
    while True:
        first, word = reader.at, reader.word
        if after_alias and (word == "tablesample" or _is_bare_sample(reader)):
            sample(reader)
        elif word in ("pivot", "unpivot") and _opens_clause(reader):
            _pivot(reader)
            _alias(reader)
        elif word in ("at", "before", "match_recognize") and reader.peek() == "(":
            reader.advance()
            reader.skip_brackets()
            reader.note("match_recognize" if word == "match_recognize" else "time_travel", first)
        elif reader.take_noting("time_travel", "for", "system_time", "as", "of"):
            expressions.expression(reader)
        elif reader.sees("with", "(") or (word in ("use", "force", "ignore") and reader.peek() == "index"):
            reader.skip(frozenset("("))
            reader.skip_brackets()
            reader.note("hint", first)
        elif reader.take_noting("with_offset", "with", "offset"):
            _alias(reader)
        else:
            return


def sample(reader: Reader) -> None:
    """PostgreSQL takes only `TABLESAMPLE SYSTEM (10)`, or BERNOULLI, with REPEATABLE (1)."""
    first = reader.at
    reader.take("using")
    reader.advance()
    reader.take_any(*_SAMPLE_METHODS)
    bracketed = reader.take("(")
    reader.expect(NUMBER)
    reader.take_any("%", "percent", "rows")
    if bracketed:
        reader.expect(")")
    elif reader.word == "(":
        reader.skip_brackets()
    words = reader.words[first : reader.at]
    if reader.take("repeatable"):
        with reader.brackets():
            reader.expect(NUMBER)
    reader.note_hazard("sampling", first)
    if not profile_of(reader.dialect).compared:  # there the hazard is refused, whatever its form
        plain = words[0] == "tablesample" and words[1] != "reservoir" and words[2:] == ["(", NUMBER, ")"]
        reader.note("bare_sample" if words[0] == "sample" else "plain_sample" if plain else "sized_sample", first)


def _pivot(reader: Reader) -> None:
    reader.take_noting("pivot", reader.word)
    if reader.take_any("include", "exclude"):
        reader.expect("nulls")
    reader.clause = "select"
    with reader.brackets():
        reader.comma_list(selects.aliased_expression)
        reader.expect("for")
        while reader.word not in (")", "group"):
            _pivot_key(reader)
        if reader.take("group", "by"):
            reader.comma_list(Reader.name)


def _pivot_key(reader: Reader) -> None:
    if not selects.takes_star(reader):
        expressions.expression(reader, expressions.PATTERN)
    if reader.take("as"):
        reader.expect(reader.word)
    if reader.take("in"):
        if queries.starts_query(reader, reader.at + 1):
            queries.subquery(reader)
        else:
            with reader.brackets():
                reader.comma_list(selects.aliased_expression)


def pivot_statement(reader: Reader) -> None:
    is_unpivot = reader.word in ("unpivot", "pivot_longer")
    reader.take_noting("pivot", reader.word)
    _joined(reader)
    reader.clause = "select"
    if is_unpivot and reader.word != "on":
        reader.fail("ON")
    if reader.take("on"):
        reader.comma_list(_pivot_key)
    if not is_unpivot and reader.take("using"):
        reader.comma_list(selects.aliased_expression)
    if not is_unpivot and reader.take("group", "by"):
        reader.comma_list(Reader.name)
    if is_unpivot and reader.take("into", "name"):
        reader.name()
        reader.expect("value", "values")
        reader.comma_list(Reader.name)
