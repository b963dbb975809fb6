"""What operators work on: literals, names, brackets, CASE and casts."""

from gates.dialect.outline import Call, Use
from gates.dialect.syntax import calls, expressions, queries, selects, types, xml
from gates.dialect.syntax.lexer import NUMBER, PARAMETER, STRING
from gates.dialect.syntax.reader import Reader
from gates.profiles.words import INTERVAL_UNITS, SESSION_VALUES

_CASTS = {"cast": None, "try_cast": "try_cast", "safe_cast": "safe_cast"}
_POSTFIX = frozenset({"::", "[", ".", ":"})


def operand(reader: Reader) -> None:
    first = reader.at
    selectable = _primary(reader)
    while reader.word in _POSTFIX:
        if reader.take("::"):
            types.cast_to(reader, first, reader.at - 1)
            selectable = False
            continue
        part = reader.at
        if reader.word == ":":
            if not _takes_path(reader):
                return
        elif reader.word == "[":
            _subscript(reader)
        elif not _member(reader):
            continue
        if not selectable:
            reader.note("subscript_without_brackets", part)
        selectable = True


def is_symbol_operand(reader: Reader) -> bool:
    return reader.word == "?" or reader.sees("#", NUMBER)


def _primary(reader: Reader) -> bool:
    """Returns whether PostgreSQL lets a subscript or a member follow it as it stands."""
    first, word = reader.at, reader.word
    if word in (NUMBER, STRING, "null", "true", "false"):
        reader.advance()
        if word == NUMBER and reader.word in INTERVAL_UNITS and reader.peek() in (")", "and", "or"):
            reader.advance()
            reader.note("number_of_days", first)
        elif word == STRING and reader.written(first)[:2].lower() == "u&":
            reader.take("uescape", STRING)
    elif reader.take_noting("collation_for", "collation", "for"):
        with reader.brackets():
            expressions.expression(reader)
    elif word in xml.FORMS and reader.peek() == "(":
        xml.form(reader)
    elif word == "(":
        return _bracketed(reader)
    elif word in ("[", "{") or reader.sees("map", "{"):
        _collection(reader)
        return True
    elif word == "case":
        _case(reader)
    elif word == "array" and reader.peek() in ("[", "(", "<"):
        _array(reader)
    elif word in _CASTS and reader.peek() == "(":
        _cast(reader)
    elif reader.take("exists", "("):
        reader.go_to(first + 1)
        queries.subquery(reader, nested=True, any_order=True)
    elif types.takes_literal(reader):
        pass
    elif calls.starts_call(reader):
        calls.call(reader)
    elif _is_session_value(reader):
        reader.advance()
        reader.outline.calls.append(Call(word, *reader.span(first), extras={"bare"}))
    elif reader.is_name():
        _column(reader)
        return True
    elif not _takes_parameter(reader) and not reader.take_noting("column_position", "#", NUMBER):
        reader.fail("an expression")
    return False


def _column(reader: Reader) -> None:
    reader.name()
    while reader.word == "." and (reader.peek(2) != "(" or reader.peek(3) == "+"):
        reader.advance()
        if not reader.take("*") and not (reader.word == "[" and selects.foreign_alias(reader)):
            reader.label()
    reader.take_noting("outer_join_mark", "(", "+", ")")


def _takes_parameter(reader: Reader) -> bool:
    first = reader.at
    if reader.word in (":", "%") and reader.touches_next() and (reader.is_word(1) or reader.peek() == NUMBER):
        reader.go_to(first + 2)
    elif not reader.take_any(PARAMETER, "?"):
        return False
    reader.note_hazard("parameter", first)
    return True


def _bracketed(reader: Reader) -> bool:
    if queries.starts_query(reader, reader.at + 1):
        queries.subquery(reader, nested=True)
        return True
    count = 0
    if not reader.take_noting("empty_brackets", "(", ")"):
        with reader.brackets():
            count = reader.comma_list(expressions.expression)
    return count < 2


def _case(reader: Reader) -> None:
    reader.advance()
    if reader.word != "when":
        expressions.expression(reader)
    while True:
        reader.expect("when")
        expressions.expression(reader)
        reader.expect("then")
        expressions.expression(reader)
        if reader.word != "when":
            break
    if reader.take("else"):
        expressions.expression(reader)
    reader.expect("end")


def _cast(reader: Reader) -> None:
    first, construct = reader.at, _CASTS[reader.word]
    reader.advance()
    with reader.brackets():
        expressions.expression(reader)
        reader.expect("as")
        types.cast_to(reader, first + 2, reader.at - 1)
    if construct:
        reader.note(construct, first)


def _array(reader: Reader) -> None:
    first = reader.at
    if reader.peek() == "<":
        types.type_name(reader)
    else:
        reader.advance()
    if reader.word == "[":
        _elements(reader)
    elif queries.starts_query(reader, reader.at + 1):
        queries.subquery(reader, nested=True)
    else:
        reader.skip_brackets()
        reader.note("array_call", first)


def _elements(reader: Reader) -> None:
    with reader.brackets("["):
        if reader.word != "]":
            # PostgreSQL takes inner lists without ARRAY only if all the elements are such.
            reader.comma_list(_elements if reader.word == "[" else expressions.expression)


def _is_session_value(reader: Reader) -> bool:
    if reader.word not in SESSION_VALUES:
        return False
    return not reader.grammar.session_words_as_names or (reader.word != "user" and reader.peek() != ".")


def _collection(reader: Reader) -> None:
    """DuckDB's `[…]`, `{…}` and `MAP {…}`."""
    first = reader.at
    if reader.word == "[" and not reader.grammar.list_literals and _is_bracketed_name(reader):
        selects.foreign_alias(reader)
        return
    is_map = reader.take("map")
    opener = reader.word
    with reader.brackets(opener):
        if reader.word not in ("]", "}"):
            reader.comma_list(expressions.expression if opener == "[" else _entry if is_map else _field)
        if opener == "[" and reader.take("for"):
            reader.comma_list(Reader.name)
            reader.expect("in")
            expressions.expression(reader)
            if reader.take("if"):
                expressions.expression(reader)
    reader.note("list_literal" if opener == "[" else "struct_literal", first)


def _is_bracketed_name(reader: Reader) -> bool:
    return all(reader.is_word(ahead) for ahead in range(1, max(2, reader.after_brackets(reader.at) - reader.at - 1)))


def _field(reader: Reader) -> None:
    if not reader.take(STRING):
        reader.name()
    reader.expect(":")
    expressions.expression(reader)


def _entry(reader: Reader) -> None:
    _before_colon(reader)
    reader.expect(":")
    expressions.expression(reader)


def _before_colon(reader: Reader) -> None:
    reader.colons += 1
    try:
        expressions.expression(reader)
    finally:
        reader.colons -= 1


def _subscript(reader: Reader) -> None:
    first = reader.at
    with reader.brackets("["):
        colons = 0
        if reader.word != ":":
            _before_colon(reader)
        while colons < 2 and reader.take(":"):
            colons += 1
            if reader.sees("-", ":"):  # DuckDB's way to leave out the end before a step
                reader.advance()
            elif reader.word not in ("]", ":"):
                _before_colon(reader)
        if colons == 2:
            reader.note("slice_step", first)


def _member(reader: Reader) -> bool:
    """Returns false for a chained call, which is noted as that alone."""
    first = reader.at
    reader.advance()
    if reader.peek() == "(":
        calls.call(reader, chained=True)
        reader.note("chained_call", first)
        return False
    if not reader.take("*"):
        name = reader.label()
        reader.outline.members.append(Use(name.lower(), *reader.span(first + 1)))
    return True


def _takes_path(reader: Reader) -> bool:
    """Snowflake's `payload:customer.id`."""
    first = reader.at
    if reader.colons or not reader.is_name(1):
        return False
    reader.go_to(first + 2)
    reader.note("colon_path", first)
    return True
