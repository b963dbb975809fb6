"""A failure, as a finding that helps the author as far as can be done without a value."""

import re

from gates.common.words import in_a_row
from gates.plane.causes.inquiry import Clues
from gates.plane.config import Limits
from gates.plane.engines.registry import engine_label, plugins
from gates.plane.failure import ErrorClass, Failure
from gates.plane.run.steps import Step
from gates.project.model import Model
from gates.project.statement import Statement
from gates.report.finding import Finding

_MAX_DETAIL = 300
_AGAIN = "Ask again. If it stays, the plane's operator can look into it."
_ADOPTING = in_a_row((engine_label(name) for name, plugin in plugins().items() if plugin.adopts_sources), "or")
# What happened, and what to do.
_WORDS: dict[ErrorClass, tuple[str, str | None]] = {
    ErrorClass.SYNTAX: ("{engine} cannot parse this.", None),
    ErrorClass.NOT_A_QUERY: ("{engine} does not take this for one read-only query.", "Write one SELECT."),
    ErrorClass.NOT_PERMITTED: (
        "This would write, or reach files or settings, which {engine} does not permit here.",
        "Read only the project's tables and models.",
    ),
    ErrorClass.UNKNOWN_NAME: ("{engine} does not know a name here.", None),
    ErrorClass.UNKNOWN_FUNCTION: (
        "{engine} has no such function for arguments of these types.",
        "Cast the arguments, such as `round(cast(x as decimal(38,10)), 2)` for a double.",
    ),
    ErrorClass.GROUPING: (
        "{engine} refuses this use of grouping or aggregates.",
        "Put each selected column in GROUP BY, or inside an aggregate.",
    ),
    ErrorClass.INVALID_QUERY: ("{engine} cannot plan this query.", None),
    ErrorClass.NOT_SUPPORTED: ("{engine} does not support this.", None),
    ErrorClass.CONVERSION: (
        "On {engine}, a value cannot be converted to the type asked for.",
        "Convert only what fits, such as `case when <it fits> then cast(x as integer) end`.",
    ),
    ErrorClass.DIVISION_BY_ZERO: ("On {engine}, this divides by zero.", "Divide by `nullif(divisor, 0)`."),
    ErrorClass.OUT_OF_RANGE: (
        "On {engine}, a value is out of range for its type or its function.",
        "Cast to a wider type, such as `bigint` or `decimal(38,2)`, before the arithmetic, or guard it with CASE.",
    ),
    ErrorClass.MANY_ROWS: (
        "On {engine}, a subquery that stands for one value gives several rows.",
        "Aggregate in the subquery, or give it an ORDER BY and `limit 1`.",
    ),
    ErrorClass.INVALID_VALUE: (
        "On {engine}, a function is given a value that it does not take.",
        "Guard the call with CASE, or filter such rows out first.",
    ),
    ErrorClass.CONTRACT_TYPE: (
        "On {engine}, a column does not have the type of its dbt contract.",
        "Cast it to that type, or change the contract.",
    ),
    ErrorClass.INPUT_FAILED: ("It was not run, because its input {wanted} fails with this change.", None),
    ErrorClass.TIME_LIMIT: (
        "{engine} was stopped after {limits.model_seconds:g} seconds.",
        "Look for a join with no condition, or recursion with no end. The operator can raise `limits.model_seconds`.",
    ),
    ErrorClass.MEMORY_LIMIT: (
        "{engine} was stopped at {limits.memory_mb:,} MB of memory.",
        "Look for a join with no condition, or very large values. The operator can raise `limits.memory_mb`.",
    ),
    ErrorClass.OUTPUT_LIMIT: (
        "On {engine}, the result passed {limits.output_rows:,} rows or {limits.output_mb:,} MB.",
        "Look for a join with no condition. The operator can raise `limits.output_rows` and `limits.output_mb`.",
    ),
    ErrorClass.ENGINE_LIMIT: ("This passes one of {engine}'s own limits on size or depth.", "Split the model."),
    ErrorClass.TOO_WIDE: (
        "This model, or one of its inputs, is too wide for {engine}.",
        "Name the columns that it needs in place of `*`, split the model, or leave that engine out of its `engines:`.",
    ),
    ErrorClass.TOO_LARGE_TO_COMPARE: (
        "Its results are too large to compare in the time and memory allowed.",
        "The operator can lower `sample.rows`, or raise `limits.memory_mb`.",
    ),
    ErrorClass.NO_ENGINE: (
        "None of the engines that it is routed to is on the plane.",
        "Change its `engines:` or those of redline.yml, or ask the plane's operator to add one of them.",
    ),
    ErrorClass.ENGINE_LOST: ("{engine} ended while it ran this, twice.", _AGAIN),
    ErrorClass.ENGINE_FAULT: ("{engine} met a fault of its own.", _AGAIN),
    ErrorClass.LOAD_FAILED: (
        "Its inputs could not be loaded into {engine}: a name, type or value does not fit, or the disk is full.",
        _AGAIN,
    ),
    ErrorClass.FUNCTION_NOT_SET_UP: (
        "This function is declared in redline.yml, but the plane's {engine} does not have it.",
        "Ask the plane's operator to define it in the engine's `setup` file.",
    ),
    ErrorClass.INPUT_UNAVAILABLE: (
        "It was not run, because its input {wanted} could not be built on the sample.",
        "Mend that model, or ask the plane's operator to add a source that holds it.",
    ),
    ErrorClass.BEYOND_ENGINE: (
        "It was not run, since it or an input uses something that {engine} lacks here, and the warehouse may have.",
        None,
    ),
    ErrorClass.UNLIKE_SOURCE: (
        "It failed on {engine}, which lacks a type or a collation of its source, so the SQL may not be at fault.",
        f"Run it on a {_ADOPTING} engine that has the source's extensions and locale.",
    ),
}
_PLACE = re.compile(r'(?:"[^"]*"|[\w.])+|\S')
_BEFORE_THE_QUERY = re.compile(r"(?:\s|--[^\n\r]*|/\*.*?\*/)*+", re.DOTALL)


def failure_findings(
    step: Step, engine: str, failure: Failure, limits: Limits, clues: Clues, wanted: str | None = None
) -> list[Finding]:
    """There are none for a failure that is not about one model: the gate's sentence tells of those."""
    if failure.error_class not in _WORDS:
        return []
    model, rule = step.model, failure.error_class.value.replace("_", "-")
    message, instead = _WORDS[failure.error_class]
    message = message.format(engine=engine_label(engine), limits=limits, wanted=wanted)
    if failure.detail:
        detail = " ".join(failure.detail.split())[:_MAX_DETAIL].rstrip(".!")
        message = f"{message.removesuffix('.')}: {detail}."
    if not (model.statement and (places := clues.get((step, failure.error_class)))):
        return [finding_at(model, failure.offset, rule, message, instead)]
    if len(places) > 1:
        message += " This is one of the places where it may."
    return [model.statement.finding(each.start, each.end, rule, message, instead, model=model.name) for each in places]


def finding_at(model: Model, offset: int | None, rule: str, message: str, instead: str | None) -> Finding:
    """On the word at `offset`, or else on the query's first word."""
    statement = model.statement or Statement("", model.manifest)
    if offset is None or not 0 <= offset < len(statement.text):
        preamble = _BEFORE_THE_QUERY.match(statement.text)
        offset = preamble.end() if preamble else 0
    word = _PLACE.match(statement.text, offset)
    return statement.finding(offset, word.end() if word else offset, rule, message, instead, model=model.name)


def why_not_run(failure: Failure) -> str:
    """For a gate's sentence, so it names nothing of the change."""
    if failure.error_class is ErrorClass.ENGINE_DOWN:
        return failure.detail or ""
    if failure.error_class is ErrorClass.RUN_DEADLINE:
        return "The run's time was up before every model had run."
    return ""
