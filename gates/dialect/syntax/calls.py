"""Function calls, with their windows."""

from gates.dialect.outline import Call
from gates.dialect.syntax import expressions, queries, selects
from gates.dialect.syntax.lexer import NUMBER, QUOTED, STRING
from gates.dialect.syntax.reader import Reader
from gates.profiles.functions import kinds_of

_RESERVED_FUNCTIONS = frozenset({"left", "right", "isnull"})
_TAKE_LAMBDAS = ("transform", "filter", "apply", "reduce")
_SIZES = (NUMBER, "max")
_FRAMES = ("rows", "range", "groups")
_BOUNDS = ("unbounded preceding", "preceding", "current row", "following", "unbounded following")
# They are syntax, and so have no quoted spelling.
_KEYWORD_FUNCTIONS = frozenset({"coalesce", "greatest", "least", "nullif", "trim", "row", "grouping", "extract"})


def starts_call(reader: Reader) -> bool:
    ahead = 1
    while reader.peek(ahead) == ".":
        ahead += 2
    if reader.peek(ahead) != "(" or (reader.peek(ahead + 1) == "+" and reader.peek(ahead + 2) == ")"):
        return False
    is_subscript = reader.word == "offset" and reader.word_at(reader.at - 1) == "["  # BigQuery's
    return reader.is_name() or reader.word in _RESERVED_FUNCTIONS or is_subscript


def call(reader: Reader, as_table: bool = False, chained: bool = False) -> None:
    first, quoted = reader.at, reader.word == QUOTED
    name = reader.label()
    while reader.take("."):
        name += f".{reader.label()}"
    if (
        reader.grammar.method_calls
        and "." in name
        and not name.startswith(reader.grammar.function_schema)
        and not as_table
    ):
        # `s.upper()` is `upper(s)`, if there is such a function.
        bare = name.rpartition(".")[2]
        name, chained = (bare, True) if kinds_of(bare, reader.dialect) else (name, chained)
    if quoted and name in _KEYWORD_FUNCTIONS:
        name = f'"{name}"'
    found = Call(name, *reader.span(first), [], set(), "table" if as_table else reader.clause, reader.inside)
    found.nested = reader.nested
    if chained:
        found.arguments.append(reader.span(first))
    reader.inside = found
    try:
        steps = len(reader.outline.missteps)
        with reader.brackets():
            if reader.word != ")":
                _arguments(reader, found)
        if len(reader.outline.missteps) > steps:
            found.extras.add("broken")
        found.end = reader.span(first)[1]
        reader.outline.calls.append(found)
        if not as_table:
            _after_arguments(reader, found)
    finally:
        reader.inside = found.inside


def _arguments(reader: Reader, found: Call) -> None:
    if reader.sees("*", ")") and found.name != "columns":
        reader.advance()
        found.extras.add("star")
        return
    if queries.starts_query(reader, reader.at) and reader.word not in ("(", "from"):
        reader.fail("an expression", "A subquery needs brackets of its own: f((SELECT …)).")
    if reader.word != "order" and not _takes_worded_arguments(reader, found):
        if reader.take("distinct"):
            found.extras.add("distinct")
        else:
            reader.take("all")
        reader.comma_list(lambda _: _argument(reader, found))
    _null_treatment(reader, "ignore_nulls")
    if reader.word == "order":
        found.extras.add("order_by")
        queries.order_by(reader)
    _null_treatment(reader, "ignore_nulls")
    if reader.take_noting("separator", "separator") or reader.take_noting("limit_in_aggregate", "limit"):
        expressions.expression(reader)


def _argument(reader: Reader, found: Call, above: int = 0) -> None:
    first = reader.at
    if reader.peek() in ("=>", ":=") and (reader.is_word() or reader.is_name()):
        reader.go_to(first + 2)
        if found.name != "make_date":  # the one whose parameters have the same names on both engines
            reader.note("named_argument", first)
        found.extras.add("named")
    elif "named" in found.extras:
        reader.fail("a named argument", "Put the arguments that have no name first.")
    if reader.word == "lambda" and reader.is_name(1) and reader.peek(2) in (":", ","):
        reader.take_noting("lambda", "lambda")
        reader.comma_list(Reader.name)
        reader.expect(":")
    if found.arguments and reader.peek() == "->" and found.name.endswith(_TAKE_LAMBDAS):
        reader.go_to(first + 2)
        reader.note("arrow_lambda", first)
    reader.take_noting("variadic", "variadic")
    if reader.sees("*", "columns"):
        reader.advance()
        found.extras.add("unpacked")
    if found.name != "columns" or not selects.takes_star(reader):
        expressions.expression(reader, above)
    found.arguments.append(reader.span(first))
    if found.name == "struct" and reader.take("as"):
        reader.label()


def _takes_worded_arguments(reader: Reader, found: Call) -> bool:
    """The functions of the SQL standard that have words for commas."""
    first = reader.at
    match found.name:
        case "extract":
            if not reader.take(STRING):
                reader.label()
            found.arguments.append(reader.span(first))
            _then(reader, found, "from")
        case "position":
            _argument(reader, found, expressions.PATTERN)
            _then(reader, found, "in")
        case "overlay":
            _overlay(reader, found)
        case "trim":
            reader.take_any("both", "leading", "trailing")
            bare = reader.take("from")
            _argument(reader, found)
            if reader.take(",") or (not bare and reader.take("from")):
                _argument(reader, found)
        case "convert" | "try_convert" if reader.is_word() and reader.peek() == "(" and reader.peek(2) in _SIZES:
            reader.skip(frozenset(","))  # SQL Server's starts with a type
            _then(reader, found, ",")
            if reader.word == ",":
                _then(reader, found, ",")
        case "substring":
            _substring(reader, found)
        case _:
            return False
    return True


def _then(reader: Reader, found: Call, word: str) -> None:
    reader.expect(word)
    _argument(reader, found)


def _overlay(reader: Reader, found: Call) -> None:
    _argument(reader, found)
    words = (",", ",", ",") if reader.word == "," and reader.grammar.overlay_with_commas else ("placing", "from", "for")
    _then(reader, found, words[0])
    _then(reader, found, words[1])
    if reader.word == words[2]:
        _then(reader, found, words[2])


def _substring(reader: Reader, found: Call) -> None:
    _argument(reader, found)
    if reader.take(","):
        reader.comma_list(lambda _: _argument(reader, found))
    if reader.word == "similar":
        first = reader.at
        _then(reader, found, "similar")
        _then(reader, found, "escape")
        reader.note("substring_similar", first)
    for word in ("for", "from") if reader.word == "for" and reader.grammar.substring_for_first else ("from", "for"):
        if reader.word == word:
            _then(reader, found, word)


def _null_treatment(reader: Reader, construct: str) -> None:
    if reader.word in ("ignore", "respect"):
        reader.take_noting(construct, reader.word, "nulls")


def _after_arguments(reader: Reader, found: Call) -> None:
    if reader.take("within", "group"):
        found.extras.add("within_group")
        with reader.brackets():
            queries.order_by(reader)
    if reader.sees("filter", "("):
        found.extras.add("filter")
        reader.advance()
        with reader.brackets():
            if not reader.take("where"):
                reader.note("filter_without_where", reader.at - 2)
            expressions.expression(reader)
    _null_treatment(reader, "ignore_nulls_outside")
    if reader.word == "over" and (reader.peek() == "(" or reader.is_name(1)):
        found.extras.add("over")
        reader.advance()
        if reader.word == "(":
            window(reader)
        else:
            reader.name()


def window(reader: Reader) -> None:
    with reader.brackets():
        if reader.is_name() and reader.word not in ("partition", *_FRAMES):
            reader.name()
        if reader.take("partition"):
            reader.expect("by")
            reader.comma_list(expressions.expression)
        if reader.word == "order":
            queries.order_by(reader)
        if reader.word in _FRAMES:
            _frame(reader)


def _frame(reader: Reader) -> None:
    first = reader.at
    reader.advance()
    if reader.take("between"):
        start = _bound(reader)
        reader.expect("and")
        end = _bound(reader)
    else:
        start, end = _bound(reader), "current row"
    if _BOUNDS.index(start) > _BOUNDS.index(end) or start == _BOUNDS[-1] or end == _BOUNDS[0]:
        reader.complain(first, "This frame starts after it ends.", "Write BETWEEN the earlier bound AND the later.")
    if reader.take("exclude") and not (reader.take("current", "row") or reader.take("no", "others")):
        reader.expect("group", "ties")


def _bound(reader: Reader) -> str:
    for bound in _BOUNDS[::2]:
        if reader.take(*bound.split()):
            return bound
    expressions.expression(reader)
    reader.expect("preceding", "following")
    return reader.words[reader.at - 1]
