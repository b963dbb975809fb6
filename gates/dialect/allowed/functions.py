"""A call, held against the table of functions in `gates.profiles`."""

from gates.dialect.outline import Call
from gates.profiles import grammar_of
from gates.profiles.functions import kinds_of

# Values written without brackets.
BARE_CALLS = frozenset({"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"})


def kind_of(call: Call, dialect: str) -> str | None:
    """The kind that the function has as it is called here, or None if it has no such kind."""
    kinds = kinds_of(call.name, dialect)
    wanted: tuple[str, ...] = ("scalar", "aggregate", "rows")
    if call.clause == "table":
        wanted = ("table", "record", "rows", "scalar") if grammar_of(dialect).any_function_in_from else ("table",)
    elif "within_group" in call.extras:
        wanted = ("ordered",)
    elif "over" in call.extras:
        wanted = ("window", "aggregate")
    return next((kind for kind in wanted if kind in kinds), None)
