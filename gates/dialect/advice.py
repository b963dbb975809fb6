"""What to write in place of a call or a type that a dialect lacks."""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache

from gates.dialect.allowed.entries import load
from gates.dialect.outline import Call

_PARAMETER = re.compile(r"\{(\w+)\}")
_SIMPLE = re.compile(r"""[\w."]+|'[^']*'|[\w.]+\([^()]*\)""")
_LONGEST_ARGUMENT = 60


def rewrites() -> Iterator[tuple[str, list[str], str]]:
    """A function's name, its parameters, and portable SQL with those in braces."""
    for key, sql in load("advice")["sql"].items():
        names, _, parameters = key.removesuffix(")").partition("(")
        for name in names.split():
            yield name, parameters.replace(",", " ").split(), sql


@cache
def _rewrites() -> Mapping[tuple[str, int], tuple[list[str], str]]:
    return {(name, len(parameters)): (parameters, sql) for name, parameters, sql in rewrites()}


@cache
def _by_name(section: str) -> Mapping[str, str]:
    return {name: advice for names, advice in load("advice")[section].items() for name in names.split()}


def for_call(call: Call, text: str) -> str | None:
    name = call.name.lower().removeprefix("safe.")
    if found := _rewrites().get((name, len(call.arguments))):
        arguments = (" ".join(text[start:end].split()) for start, end in call.arguments)
        return f"Write {fill(found[1], dict(zip(found[0], arguments, strict=True)))}."
    similar = (sql for (other, _), (_, sql) in _rewrites().items() if other == name)
    return _by_name("prose").get(name) or next((f"Write {fill(sql, {})}." for sql in similar), None)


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
