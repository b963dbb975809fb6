"""What to write in place of a call or a type that a dialect lacks."""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache

from gates.dialect.allowed.entries import load
from gates.dialect.outline import Call
from gates.profiles import PORTABLE, profile_of
from gates.profiles.types import needs_size, spellings, types_of

_PARAMETER = re.compile(r"\{(\w+)\}")
_SIMPLE = re.compile(r"""[\w."]+|'[^']*'|[\w.]+\([^()]*\)""")
_LONGEST_ARGUMENT = 60
_OPERATOR = r"[-+*/%^<>=~!&|]"
_POSTFIX = r"::|\[|(is|in|not|between|like|ilike|at)\b"
_NEARBY = 200
_STAND_INS = ("text", "varchar", "double")


def rewrites(section: str = "sql") -> Iterator[tuple[str, list[str], str]]:
    """A function's name, its parameters, and portable SQL with those in braces."""
    for key, sql in load("advice")[section].items():
        names, _, parameters = key.removesuffix(")").partition("(")
        for name in names.split():
            yield name, parameters.replace(",", " ").split(), sql


@cache
def _rewrites() -> Mapping[tuple[str, int], tuple[list[str], str]]:
    return {(name, len(parameters)): (parameters, sql) for name, parameters, sql in rewrites()}


@cache
def _by_name(section: str) -> Mapping[str, str]:
    return {name: advice for names, advice in load("advice")[section].items() for name in names.split()}


def for_call(call: Call, text: str, dialect: str = PORTABLE) -> str | None:
    name = call.name.lower().removeprefix("safe.")
    found = _rewrites().get((name, len(call.arguments)))
    if profile_of(dialect).based_on and not (found := _suiting(name, len(call.arguments), dialect)):
        return None
    if found:
        arguments = (" ".join(text[start:end].split()) for start, end in call.arguments)
        sql = fill(found[1], dict(zip(found[0], arguments, strict=True)))
        return f"Write ({sql})." if _has_operator(found[1]) and _is_operand(call, text) else f"Write {sql}."
    similar = (sql for (other, _), (_, sql) in _rewrites().items() if other == name)
    return _by_name("prose").get(name) or next((f"Write {fill(sql, {})}." for sql in similar), None)


def _suiting(name: str, count: int, dialect: str) -> tuple[list[str], str] | None:
    """The first rewrite that portable SQL for other engines allows."""
    from gates.dialect.check import refusals  # whose rules ask this module

    for other, parameters, sql in (*rewrites("other_engines"), *rewrites()):
        if (other, len(parameters)) == (name, count) and not re.search(rf"(?i)\b{name}\(", sql):
            sql = sql.replace(" AS text)", f" AS {same_type('text', dialect)})")
            if not refusals(f"select {fill(sql, {'unit': 'day'})} as x", dialect):
                return parameters, sql
    return None


def same_type(name: str, dialect: str) -> str | None:
    """As the dialect spells it, or else the nearest type that it has."""
    spelling = spellings().get(name)
    if spelling is None:
        return None
    kin = [each for each in types_of(dialect) if spellings()[each].family == spelling.family]
    # Padded text, and a float that is single on some engines, are no stand-ins.
    kin = [each for each in kin if spellings()[each].type == spelling.type or spellings()[each].type in _STAND_INS]
    best = min(kin, key=lambda each: (needs_size(each, dialect), spellings()[each].type != spelling.type), default=None)
    if best is None:
        return "decimal(38, 10)" if spelling.family == "float" else None
    return f"{best}(1000)" if needs_size(best, dialect) else best


def _has_operator(sql: str) -> bool:
    while (flatter := re.sub(r"\([^()]*\)", "", sql)) != sql:
        sql = flatter
    return " " in sql and not sql.startswith("CASE")


def _is_operand(call: Call, text: str) -> bool:
    """An operator beside the call would take only a part of its replacement."""
    before, after = text[max(call.start - _NEARBY, 0) : call.start], text[call.end : call.end + _NEARBY]
    return bool(re.search(rf"{_OPERATOR}\s*$", before) or re.match(rf"(?i)\s*({_OPERATOR}|{_POSTFIX})", after))


def fill(sql: str, arguments: Mapping[str, str]) -> str:
    """A long argument is shown by its parameter's name."""

    def argument(match: re.Match[str]) -> str:
        written = arguments.get(match[1], match[1])
        if len(written) > _LONGEST_ARGUMENT:
            return match[1]
        if match[1] == "unit":
            return written.strip("'").lower()
        before, after = sql[: match.start()], sql[match.end() :]
        set_apart = re.search(r"(\(|, |[A-Z] )$", before) and re.match(r"\)|,| (THEN|ELSE|END|AS|ORDER)\b", after)
        return written if set_apart or _SIMPLE.fullmatch(written) else f"({written})"

    return _PARAMETER.sub(argument, sql)


def for_type(name: str) -> str | None:
    return _by_name("types").get(name.replace(" ", "_"))


def near(name: str, known: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(name[:80], list(known), n=1, cutoff=0.8)), None)
