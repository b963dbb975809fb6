"""Type names, and literals that start with one."""

from gates.dialect.outline import TypeUse, Use
from gates.dialect.syntax import expressions
from gates.dialect.syntax.keywords import CLAUSE_STARTS
from gates.dialect.syntax.lexer import END, NUMBER, QUOTED, STRING
from gates.dialect.syntax.reader import STOPS, Reader
from gates.profiles.words import INTERVAL_FIELDS, INTERVAL_UNITS

_NESTED = frozenset({"struct", "row", "union", "map", "enum"})
_SECOND_WORDS = {
    "double": ("precision",),
    "national": ("character", "char"),
    "signed": ("integer", "int"),
    "unsigned": ("integer", "int"),
}
_VARYING = frozenset({"character", "char", "nchar", "bit"})
_PAST_AN_INTERVAL = STOPS | CLAUSE_STARTS | {",", "as", "and", "or", "=", "<", ">", "<=", ">=", "<>"}
_LONGEST_INTERVAL = 1000
_BEFORE_A_STRING = frozenset({"precision", "varying", "with", "without", "time", "zone"})


def cast_to(reader: Reader, value: int, after_value: int) -> None:
    """Reads the type that the tokens from `value` are cast to."""
    name = type_name(reader)
    if reader.words[value] == STRING and after_value == value + 1:
        _note_string(reader, name, value)


def _note_string(reader: Reader, type_: str, index: int) -> None:
    reader.outline.typed_strings.append((type_, Use(reader.written(index), reader.starts[index], reader.ends[index])))


def type_name(reader: Reader) -> str:
    first, word = reader.at, reader.word
    if word in ("array", "struct", "map") and reader.peek() == "<":
        _skip_angles(reader)
        reader.note("angle_type", first)
    elif word in _NESTED and reader.peek() == "(":
        reader.advance()
        with reader.brackets():
            reader.comma_list(_member if word in ("struct", "row", "union") else type_name if word == "map" else _label)
        reader.note("nested_type", first)
    else:
        word = _plain_type(reader)
    if reader.take("array"):
        reader.take("[", NUMBER, "]")
        return word
    while reader.take("["):
        reader.take(NUMBER)
        reader.expect("]")
    return word


def _plain_type(reader: Reader) -> str:
    first = reader.at
    if reader.word != QUOTED and not reader.is_word():
        reader.fail("a type")
    name = reader.written(first) if reader.word == QUOTED else reader.word
    reader.advance()
    while reader.take("."):
        name += f".{reader.label()}"
    if reader.take_any(*_SECOND_WORDS.get(name, ())):
        name += f" {reader.words[reader.at - 1]}"
    if name.rpartition(" ")[2] in _VARYING and reader.take("varying"):
        name += " varying"
    sizes: list[str] = []
    if reader.word == "(":
        with reader.brackets():
            reader.comma_list(lambda _: sizes.append(_size(reader)), trailing="stray_comma")
    if name in ("time", "timestamp") and reader.word in ("with", "without") and reader.peek() == "time":
        name += f" {reader.word} time zone"
        reader.go_to(reader.at + 2)
        reader.expect("zone")
    reader.outline.types.append(TypeUse(name, tuple(sizes), *reader.span(first)))
    if name == "interval":
        _interval_unit(reader)
    return name


def _size(reader: Reader) -> str:
    if reader.word != NUMBER and not reader.is_name():
        reader.fail("a number")
    reader.advance()
    return reader.written(reader.at - 1)


def _member(reader: Reader) -> None:
    reader.name()
    type_name(reader)


def _label(reader: Reader) -> None:
    reader.expect(STRING)


def _skip_angles(reader: Reader) -> None:
    reader.advance()
    depth = 0
    while True:
        if not reader.word.strip("<>"):
            depth += reader.word.count("<") - reader.word.count(">")
        elif reader.word in (";", END):
            reader.fail("`>`")
        reader.advance()
        if depth <= 0:
            return


def takes_literal(reader: Reader) -> bool:
    """`date '2024-01-01'`, `timestamp(3) with time zone '…'` or an interval."""
    if reader.word == "interval" and _takes_interval(reader):
        return True
    ahead = reader.at + 1
    if reader.word_at(ahead) == "(" and reader.word_at(ahead + 1) == NUMBER:
        ahead = reader.after_brackets(ahead)
    while reader.word_at(ahead) in _BEFORE_A_STRING:
        ahead += 1
    if reader.word_at(ahead) != STRING or not reader.is_name():
        return False
    name = _plain_type(reader)
    reader.expect(STRING)
    _note_string(reader, name, reader.at - 1)
    return True


def _takes_interval(reader: Reader) -> bool:
    first, following = reader.at, reader.peek()
    if following == STRING:
        reader.go_to(first + 2)
        if _interval_unit(reader) and any(character.isalpha() for character in reader.written(first + 1)):
            reader.note("interval_unit_twice", first)
        return True
    if following not in (NUMBER, "(", "-", "cast") and not reader.is_name(1):
        return False
    unit = first + 1
    while unit == first + 1 or reader.word_at(unit) not in INTERVAL_UNITS:
        if reader.word_at(unit) in _PAST_AN_INTERVAL or unit > first + _LONGEST_INTERVAL:
            return False  # a column called `interval`
        unit = reader.after_brackets(unit) if reader.word_at(unit) == "(" else unit + 1
    plain = unit == (reader.after_brackets(first + 1) if following == "(" else first + 1 + (following == NUMBER))
    if plain and following == "(":
        reader.advance()
        with reader.brackets():
            expressions.expression(reader)
    reader.go_to(unit + 1)
    reader.note("interval_of_number" if plain else "interval_of_expression", first)
    return True


def _interval_unit(reader: Reader) -> bool:
    first, unit = reader.at, reader.word
    if unit not in INTERVAL_UNITS:
        return False
    reader.advance()
    if unit not in INTERVAL_FIELDS:
        reader.note("interval_unit", first)
        return True
    if reader.take("to"):
        reader.expect(*sorted(INTERVAL_FIELDS))
    if reader.words[reader.at - 1] == "second" and reader.take("(", NUMBER):
        reader.expect(")")
    if reader.at > first + 1:
        reader.note("interval_range", first)
    return True
