"""Operators, at PostgreSQL's precedence."""

from gates.dialect.outline import Use
from gates.dialect.syntax import operands, queries
from gates.dialect.syntax.lexer import OPERATOR_CHARACTERS, STRING
from gates.dialect.syntax.reader import Reader

OR, AND, NOT, IS, COMPARISON, PATTERN, OTHER, SUM, PRODUCT, POWER, ZONE, SIGN = range(1, 13)
_PATTERNS = ("between", "in", "like", "ilike", "similar", "glob", "rlike", "regexp")
_PLAIN = {
    "or": OR,
    "and": AND,
    **dict.fromkeys(("=", "<>", "!=", "<", ">", "<=", ">="), COMPARISON),
    "||": OTHER,
    **dict.fromkeys("+-", SUM),
    **dict.fromkeys("*/%", PRODUCT),
    "^": POWER,
}
_WORDED = {
    **dict.fromkeys(("is", "isnull", "notnull"), IS),
    **dict.fromkeys((*_PATTERNS, "not", "overlaps"), PATTERN),
    **dict.fromkeys(("at", "collate"), ZONE),
    **dict.fromkeys(("div", "mod", "xor"), PRODUCT),
    "operator": OTHER,
}
_NOT_OPERATORS = frozenset({"=>", "|>"})


def expression(reader: Reader, above: int = 0) -> None:
    """Reads the operators that bind tighter than `above`."""
    operand(reader)
    last = 0
    while (level := _PLAIN.get(reader.word) or _level(reader)) > above:
        if level == last and level in (COMPARISON, PATTERN):
            reader.fail("AND or OR", "Comparisons do not chain: join them with AND, or put the first in brackets.")
        if reader.word in _WORDED:
            last = _worded(reader, level)
            continue
        if reader.word not in _PLAIN:
            _note_operator(reader, reader.word)
        reader.advance()
        if level < COMPARISON or not _quantified(reader, portable=level == COMPARISON):
            expression(reader, level)
        last = level


def operand(reader: Reader) -> None:
    word = reader.word
    if word in ("not", "-", "+"):
        reader.advance()
        expression(reader, NOT if word == "not" else SIGN)
    elif _is_operator(word) and word not in _PLAIN and not operands.is_symbol_operand(reader):
        _note_operator(reader, f"{word} x")
        reader.advance()
        expression(reader, OTHER)
    else:
        operands.operand(reader)


def _is_operator(word: str) -> bool:
    return not word.strip(OPERATOR_CHARACTERS) and word not in _NOT_OPERATORS


def _level(reader: Reader) -> int:
    """0 for what is no operator here, such as an alias called `mod`."""
    word = reader.word
    if word not in _WORDED:
        return (COMPARISON if word == "==" else OTHER) if _is_operator(word) else 0
    if word == "at":
        return ZONE if reader.peek() in ("time", "local") else 0
    if word == "not":
        return PATTERN if reader.peek() in (*_PATTERNS, "null") else 0
    if word == "similar" and reader.peek() != "to" and reader.inside and reader.inside.name == "substring":
        return 0
    if word == "operator":
        return OTHER if reader.peek() == "(" else 0
    return _WORDED[word] if not reader.is_name() or reader.is_clause_word() else 0


def _note_operator(reader: Reader, name: str) -> None:
    reader.outline.operators.append(Use(name, reader.starts[reader.at], reader.ends[reader.at]))


def _worded(reader: Reader, level: int) -> int:
    """Returns the level of an operator that cannot follow this one, or 0."""
    first = reader.at
    if reader.take_noting("not_null", "not", "null") or reader.take_any("isnull", "notnull"):
        return 0
    if reader.take("is"):
        _is(reader, first)
        return 0
    if reader.take("collate"):
        name = reader.label()
        while reader.take("."):
            name += f".{reader.label()}"
        if name not in ("C", "POSIX"):
            reader.note("collation", first)
        return 0
    if reader.take_noting("at_local", "at", "local"):
        return 0
    if reader.take("at", "time"):
        reader.expect("zone")
    elif reader.take("operator"):
        _qualified_operator(reader)
        reader.note("qualified_operator", first)
    else:
        reader.take("not")
        return _pattern(reader, level)
    expression(reader, level)
    return 0


def _qualified_operator(reader: Reader) -> None:
    """One of another schema would be a function that nobody declared."""
    with reader.brackets():
        reader.take("pg_catalog", ".")
        if not _is_operator(reader.word):
            reader.fail("a built-in operator", "Call the operator's function, and declare it in redline.yml.")
        if reader.word not in _PLAIN:
            _note_operator(reader, reader.word)
        reader.advance()


def _is(reader: Reader, first: int) -> None:
    reader.take("not")
    if reader.take("distinct"):
        reader.expect("from")
        expression(reader, IS)
    elif reader.take("normalized") or any(reader.take(form, "normalized") for form in ("nfc", "nfd", "nfkc", "nfkd")):
        reader.note("is_normalized", first)
    elif not reader.take_any("null", "true", "false", "unknown"):
        reader.fail("NULL, TRUE, FALSE or DISTINCT FROM", "Compare values with =, or with IS NOT DISTINCT FROM.")


def _pattern(reader: Reader, level: int) -> int:
    first, word = reader.at, reader.word
    if word not in ("between", "in", "like", "ilike", "similar"):
        _note_operator(reader, word)
    reader.advance()
    if word == "in":
        _in(reader, first)
        return 0
    if word == "between":
        if not reader.take_noting("between_symmetric", "symmetric"):
            reader.take("asymmetric")
        expression(reader, PATTERN)
        reader.expect("and")
    elif word == "similar":
        reader.expect("to")
    elif _quantified(reader, portable=False):
        return 0
    expression(reader, level)
    if word in ("like", "ilike", "similar") and reader.take("escape"):
        expression(reader, level)
        if word == "similar":
            reader.note("similar_escape", first)
    return level


def _in(reader: Reader, first: int) -> None:
    if reader.take("unnest"):
        with reader.brackets():
            expression(reader)
        reader.note("in_unnest", first)
    elif reader.word != "(":
        operand(reader)
        reader.note("in_without_brackets", first)
    elif queries.starts_query(reader, reader.at + 1):
        queries.subquery(reader, nested=True)
    elif not reader.take_noting("empty_brackets", "(", ")"):
        with reader.brackets():
            reader.comma_list(expression)


def _quantified(reader: Reader, portable: bool) -> bool:
    """ANY, SOME or ALL after an operator. Both engines take them only after a comparison."""
    first = reader.at
    if not reader.take_any("any", "some", "all"):
        return False
    if reader.word == "(" and queries.starts_query(reader, reader.at + 1):
        queries.subquery(reader, nested=True)
    else:
        if reader.sees("(", STRING, ")"):
            reader.note("array_as_string", reader.at + 1)
        count = 0
        with reader.brackets():
            count = reader.comma_list(expression)
        if count > 1:
            reader.note("any_of_list", first)
            return True
    if not portable:
        reader.note("operator_any", first)
    return True
