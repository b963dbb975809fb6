"""Why a model gave no result, in fixed words of ours. An engine's own message may quote a row."""

from enum import StrEnum

from gates.errors import PlainError


class ErrorClass(StrEnum):
    SYNTAX = "syntax_error"
    NOT_A_QUERY = "not_a_query"
    NOT_PERMITTED = "not_permitted"
    UNKNOWN_NAME = "unknown_name"
    UNKNOWN_FUNCTION = "unknown_function"
    GROUPING = "grouping_error"
    INVALID_QUERY = "invalid_query"
    NOT_SUPPORTED = "not_supported"
    CONVERSION = "conversion_error"
    DIVISION_BY_ZERO = "division_by_zero"
    OUT_OF_RANGE = "out_of_range"
    MANY_ROWS = "more_than_one_row"
    INVALID_VALUE = "invalid_value"
    INPUT_FAILED = "input_failed"
    CONTRACT_TYPE = "contract_type"

    TIME_LIMIT = "time_limit"
    MEMORY_LIMIT = "memory_limit"
    OUTPUT_LIMIT = "output_limit"
    ENGINE_LIMIT = "engine_limit"
    TOO_WIDE = "too_wide"
    TOO_LARGE_TO_COMPARE = "too_large_to_compare"
    RUN_DEADLINE = "run_deadline"

    NO_ENGINE = "no_engine"
    ENGINE_DOWN = "engine_down"
    ENGINE_LOST = "engine_lost"
    ENGINE_FAULT = "engine_fault"
    LOAD_FAILED = "load_failed"
    FUNCTION_NOT_SET_UP = "function_not_set_up"
    INPUT_UNAVAILABLE = "input_unavailable"
    UNLIKE_SOURCE = "unlike_source"
    # Only the warehouse itself could run it. That blocks nothing, and is listed as unchecked.
    BEYOND_ENGINE = "beyond_engine"

    @property
    def is_fault_of_sql(self) -> bool:
        """If not, it is a bound or a fault of ours, and proves nothing about the SQL."""
        return self in _FAULTS_OF_SQL


# A sum that is zero, or below it, for want of rows raises these.
OF_MISSING_ROWS = frozenset({ErrorClass.DIVISION_BY_ZERO, ErrorClass.INVALID_VALUE, ErrorClass.OUT_OF_RANGE})
_FAULTS_OF_SQL = frozenset(
    {
        ErrorClass.SYNTAX,
        ErrorClass.NOT_A_QUERY,
        ErrorClass.NOT_PERMITTED,
        ErrorClass.UNKNOWN_NAME,
        ErrorClass.UNKNOWN_FUNCTION,
        ErrorClass.GROUPING,
        ErrorClass.INVALID_QUERY,
        ErrorClass.NOT_SUPPORTED,
        ErrorClass.CONVERSION,
        ErrorClass.DIVISION_BY_ZERO,
        ErrorClass.OUT_OF_RANGE,
        ErrorClass.MANY_ROWS,
        ErrorClass.INVALID_VALUE,
        ErrorClass.INPUT_FAILED,
        ErrorClass.CONTRACT_TYPE,
    }
)


class Failure(PlainError):
    """`detail` is words of ours, or an engine's from a step that had no row to read. `offset` is a place in the SQL."""

    def __init__(self, error_class: ErrorClass, detail: str | None = None, offset: int | None = None) -> None:
        super().__init__(error_class, detail, offset)
        self.error_class, self.detail, self.offset = error_class, detail, offset

    def __str__(self) -> str:
        return self.error_class.value
