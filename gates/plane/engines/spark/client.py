"""A session on a Spark Connect server."""

import logging
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from gates.common.imports import allow_data_frames
from gates.plane.clusters.client import Client, Columns, offset_of
from gates.plane.engines.interface import Relation
from gates.plane.engines.spark.types import SparkSpelling, tree_from
from gates.plane.failure import ErrorClass, Failure

_CONNECT_SECONDS = 5
_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    # ``parquet.`/path` `` would read any file, and `${env:HOME}` any variable.
    "spark.sql.runSQLOnFiles": "false",
    "spark.sql.variable.substitute": "false",
    # A plan is searched as text, so none of it may be left out.
    "spark.sql.debug.maxToStringFields": str(2**31 - 1),
    "spark.sql.maxPlanStringLength": str(2**31 - 16),
    # Only the trace tells what a subquery or a broadcast failed on.
    "spark.sql.connect.serverStacktrace.enabled": "true",
}
# By the start of an error's condition. The first that fits counts.
_CLASSES = (
    ("PARSE_|INVALID_SQL_SYNTAX|UNCLOSED_|UNSUPPORTED_DATATYPE|DATATYPE_MISSING_SIZE", ErrorClass.SYNTAX),
    ("UNRESOLVED_ROUTINE|UNRESOLVABLE_TABLE_VALUED|WRONG_NUM_ARGS|UNRECOGNIZED_PARAM", ErrorClass.UNKNOWN_FUNCTION),
    ("UNRESOLVED_|TABLE_OR_VIEW_NOT_FOUND|FIELD_NOT_FOUND", ErrorClass.UNKNOWN_NAME),
    ("MISSING_AGGREGATION|MISSING_GROUP_BY|GROUP_BY_|NESTED_AGGREGATE", ErrorClass.GROUPING),
    ("UNSUPPORTED_|NOT_SUPPORTED|COLUMN_IS_NOT_VARIANT", ErrorClass.NOT_SUPPORTED),
    ("DIVIDE_BY_ZERO|REMAINDER_BY_ZERO|INTERVAL_DIVIDED_BY_ZERO", ErrorClass.DIVISION_BY_ZERO),
    ("CAST_INVALID_INPUT|CANNOT_PARSE_|CONVERSION_INVALID_INPUT", ErrorClass.CONVERSION),
    (r"\w*OVERFLOW|NUMERIC_(VALUE_)?OUT_OF|DECIMAL_PRECISION_EXCEEDS", ErrorClass.OUT_OF_RANGE),
    ("SCALAR_SUBQUERY_TOO_MANY_ROWS|ROW_SUBQUERY_TOO_MANY", ErrorClass.MANY_ROWS),
    ("RECURSION_|FAILED_TO_PARSE_TOO_COMPLEX|COLLECTION_SIZE_LIMIT", ErrorClass.ENGINE_LIMIT),
    ("UNABLE_TO_ACQUIRE_MEMORY|POINTER_ARRAY_OUT_OF_MEMORY|SPILL_OUT_OF_MEMORY", ErrorClass.MEMORY_LIMIT),
    ("OPERATION_CANCELED|SPARK_JOB_CANCELLED|INVALID_HANDLE", ErrorClass.ENGINE_LOST),
    ("INTERNAL_ERROR|FAILED_READ_FILE|CHECKPOINT_", ErrorClass.ENGINE_FAULT),
)
_OF_VALUES = ("Arithmetic", "IllegalArgument", "NumberFormat", "DateTime", "ArrayIndexOutOfBounds", "SparkUpgrade")
_CAUSE = re.compile(r"\nCaused by: [\w.]*\.(\w+): \[([A-Z_.]+)\](?:.* SQLSTATE: (\w+))?")
_PLACE = re.compile(r"\bline (\d+),? pos(?:ition)? (\d+)")


class SparkClient(Client):
    spelling = SparkSpelling()

    def __init__(self, address: str, conf: Mapping[str, str]) -> None:
        self.session = connect(address)
        try:
            with failures():
                self.version = str(self.session.version)
            for key, value in {**conf, **_SETTINGS}.items():
                self._set(key, value)
        except Failure:
            self.close()
            raise

    def columns(self, query: str) -> Columns:
        with failures(query, has_no_rows=True):
            fields = self.session.sql(query).schema.jsonValue()["fields"]
        return [(field["name"], tree_from(field["type"])) for field in fields]

    def batches(self, query: str) -> Iterator[pa.RecordBatch]:
        from pyspark.sql.connect.plan import SQL

        # `toArrow` would hold the whole result before its size is known.
        client = self.session.client
        try:
            with failures(query):
                for part in client.to_table_as_iterator(SQL(query).to_proto(client), {}):
                    yield from part.to_batches() if isinstance(part, pa.Table) else ()
        except GeneratorExit:
            self.cancel()
            raise

    def schemas(self, catalog: Relation) -> list[str]:
        with failures():
            where = f" in {self.spelling.quoted(*catalog)}" if catalog else ""
            return [row[0].strip("`") for row in self.session.sql(f"show namespaces{where}").collect()]

    def tables(self, schema: Relation) -> list[str]:
        with failures():
            listed = self.session.sql(f"show tables in {self.spelling.quoted(*schema)}").collect()
        return sorted(row["tableName"] for row in listed if not row["isTemporary"])

    def cancel(self) -> None:
        with failures():
            self.session.interruptAll()

    def close(self) -> None:
        self.session.stop()

    def _set(self, key: str, value: str) -> None:
        try:
            with failures():
                self.session.conf.set(key, value)
        except Failure as failure:
            if failure.error_class is ErrorClass.ENGINE_LOST:
                raise
            raise Failure(ErrorClass.ENGINE_DOWN, f"Its server does not let a session set `{key}` so.") from None


def connect(address: str) -> Any:
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # which nothing here uses
    allow_data_frames()
    try:
        import grpc
        from pyspark.sql.connect.client import DefaultChannelBuilder
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession
    except ImportError:
        raise Failure(ErrorClass.ENGINE_DOWN, "It needs Redline's extra `spark`, which is pyspark.") from None
    # They print errors, with the values in them, whatever level is set.
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger", "pyspark.sql.connect.logging"):
        logging.getLogger(name).disabled = True
    try:
        builder = DefaultChannelBuilder(address)
        with builder.toChannel() as channel:
            grpc.channel_ready_future(channel).result(_CONNECT_SECONDS)
    except grpc.FutureTimeoutError:
        raise Failure(ErrorClass.ENGINE_DOWN, "Its server cannot be reached.") from None
    except Exception:
        raise Failure(ErrorClass.ENGINE_DOWN, "Its `remote` is no address such as sc://host:15002.") from None
    with failures():
        session = SparkSession.Builder().channelBuilder(builder).create()
    # By default it tries for ten minutes, and a query outlives its client by five.
    session.client.set_retry_policies([DefaultPolicy(max_retries=2)])
    session.client.disable_reattachable_execute()
    return session


@contextmanager
def failures(query: str = "", has_no_rows: bool = False) -> Iterator[None]:
    try:
        yield
    except (Failure, MemoryError):
        raise
    except Exception as error:
        error_class, text = _class_of(error), str(error)
        place = _PLACE.search(text) if query else None
        offset = offset_of(query, int(place[1]), int(place[2]) - ("position" in place[0])) if place else None
        said = re.sub(r"^\[[\w.]+\] |( SQLSTATE: \w+|; line \d).*", "", text.strip().partition("\n")[0])
        raise Failure(error_class, said if has_no_rows and error_class.is_fault_of_sql else None, offset) from None


def _class_of(error: Exception) -> ErrorClass:
    kind, condition = type(error).__name__, getattr(error, "getCondition", lambda: None)() or ""
    state = getattr(error, "getSqlState", lambda: None)() or ""
    if (not condition or condition.startswith("_LEGACY")) and (cause := _CAUSE.search(str(error))):
        kind, condition, state = cause[1].removeprefix("Spark"), cause[2], cause[3] or ""
    if condition.startswith("UNRESOLVED_COLUMN") and re.search(r"name \S*`_metadata`", str(error)):
        return ErrorClass.BEYOND_ENGINE  # only a table of files has it
    if found := next((each for pattern, each in _CLASSES if re.match(pattern, condition)), None):
        return found
    if kind in ("ParseException", "AnalysisException"):
        return ErrorClass.SYNTAX if kind == "ParseException" else ErrorClass.INVALID_QUERY
    if state.startswith(("42", "0A")):
        return ErrorClass.NOT_SUPPORTED if state.startswith("0A") else ErrorClass.INVALID_QUERY
    if kind.startswith(_OF_VALUES) or state.startswith(("22", "P0001")) or condition == "DUPLICATED_MAP_KEY":
        return ErrorClass.INVALID_VALUE
    if "OutOfMemory" in str(error)[:2000]:
        return ErrorClass.MEMORY_LIMIT
    code = getattr(error, "getGrpcStatusCode", lambda: None)()
    is_gone = kind == "RetriesExceeded" or getattr(code, "name", "") in ("UNAVAILABLE", "CANCELLED")
    return ErrorClass.ENGINE_LOST if is_gone or condition == "NO_ACTIVE_SESSION" else ErrorClass.ENGINE_FAULT
