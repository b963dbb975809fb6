from collections.abc import Iterator

from gates.dialect import advice
from gates.dialect.rule import GRAMMAR_DIALECTS, Refusal, Rule, Subject, listed_dialects, outside
from gates.profiles import grammar_of
from gates.profiles.types import needs_size, spellings, types_of

_LARGEST = {"float": 53}


def check(subject: Subject) -> Iterator[Refusal]:
    dialect = subject.dialect
    for use in subject.outline.types:
        name = _plain(use.name, dialect)
        if name in types_of(dialect):
            if fault := _wrong_sizes(name, use.sizes, dialect):
                yield Refusal(use, *fault)
        elif name not in subject.declared or name.startswith(("reg", "pg_")):
            elsewhere = tuple(other for other in listed_dialects(dialect) if name in types_of(other))
            usual = advice.for_type(name) or advice.near(name, types_of(dialect))
            if subject.profile.based_on:
                usual = advice.same_type(name, dialect) or advice.same_type(usual or "", dialect)
            if usual and usual.startswith("decimal") and use.sizes:
                usual = f"decimal({', '.join(use.sizes)})"
            text = advice.same_type("text", dialect)
            instead = f"Write {usual or f'a type such as integer, decimal(18, 2), {text}, boolean, date or timestamp'}."
            yield Refusal(use, outside(dialect, f"The type {name[:80]}", elsewhere), instead)


def _plain(name: str, dialect: str) -> str:
    grammar = grammar_of(dialect)
    if grammar.caseless_names:
        return name.strip('"').lower()
    name = name.removeprefix(grammar.type_schema)
    spelling = spellings().get(name.strip('"'))
    return name.strip('"') if spelling and spelling.quotable else name


def _wrong_sizes(name: str, sizes: tuple[str, ...], dialect: str) -> tuple[str, str] | None:
    most = types_of(dialect)[name]
    if len(sizes) > most:
        takes = ("no size", "one size at most", "two sizes at most")[most]
        return f"{name} takes {takes} in the {dialect} dialect.", f"Write {name} with {takes}."
    if not sizes and needs_size(name, dialect):
        return f"{name} needs a size in the {dialect} dialect.", f"Write {advice.same_type(name, dialect)}."
    if not all(size.isascii() and size.isdigit() and len(size) < 8 for size in sizes):
        return "A type's size is a whole number of at most seven digits.", f"Write {name} with no size."
    numbers = [int(size) for size in sizes]
    low, high = (0, 6) if name.startswith(("time", "interval")) else (1, _LARGEST.get(name, 9_999_999))
    high = grammar_of(dialect).max_digits if most == 2 else high
    if numbers and not low <= numbers[0] <= high:
        return f"The size of {name} is from {low} to {high} in the {dialect} dialect.", "Write a size in that range."
    if len(numbers) == 2 and numbers[1] > numbers[0] and not grammar_of(dialect).scale_past_precision:
        return "The scale is larger than the precision.", f"Write {name}(all digits, digits after the point)."
    return None


RULE = Rule(
    name="allowed-types",
    summary="Each type in a cast or literal is one of the dialect's, with sizes that it takes. A type of the "
    "project's own can be declared like a function.",
    bad="select cast(i as double) as n from t",
    good="select cast(i as double precision) as n from t",
    check=check,
    dialects=GRAMMAR_DIALECTS,
)
