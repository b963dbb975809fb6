"""Why a model has no example."""

from collections.abc import Sequence

from gates.common.words import in_a_row
from gates.plane.failure import ErrorClass
from gates.report.examples import NoExample


def none_found(model: str, tries: int) -> NoExample:
    sentence = f"The results were the same on {tries} sets of made-up rows. That is no proof that they always are."
    return NoExample(model, "none_found", sentence)


def no_engine(model: str) -> NoExample:
    return NoExample(
        model, "no_engine", "No engine for its dialect is installed here, and only an engine can confirm an example."
    )


def types_unknown(model: str, tables: Sequence[str]) -> NoExample:
    sentence = (
        f"Rows cannot be made up for {in_a_row(tables)}: a column that it reads has no known type, or a nested one."
    )
    return NoExample(model, "types_unknown", sentence)


def inputs_changed(model: str) -> NoExample:
    return NoExample(
        model, "not_runnable", "The old SQL reads what the change takes away, so the two cannot be given the same rows."
    )


def not_sound(model: str) -> NoExample:
    return NoExample(
        model, "not_runnable", "The old SQL or the new does not pass Dialect and Catalog, so it was not run."
    )


def not_runnable(model: str, error_class: ErrorClass) -> NoExample:
    own = " The project's own functions exist only on the plane." * (error_class is ErrorClass.UNKNOWN_FUNCTION)
    return NoExample(
        model, "not_runnable", f"The old SQL or the new does not run on made-up rows ({error_class}).{own}"
    )


def by_chance(model: str) -> NoExample:
    return NoExample(model, "by_chance", "It chooses rows by chance, so two results would differ whatever the edit.")


def stopped(model: str, cause: object) -> NoExample:
    return NoExample(model, "out_of_budget", f"The search was stopped before it found one ({cause}).")


def not_reached(model: str) -> NoExample:
    return NoExample(
        model, "out_of_budget", "The server's budget went on other models. `rl impact --examples` has no such limit."
    )
