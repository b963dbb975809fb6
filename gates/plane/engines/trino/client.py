"""A connection to a Trino server."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa

from gates.common.network import why_unreachable
from gates.plane.clusters.client import Client, Columns, offset_of, offsets_from
from gates.plane.engines.interface import BATCH_ROWS, Relation
from gates.plane.engines.trino.types import TrinoSpelling, tree_from
from gates.plane.failure import ErrorClass, Failure

_REQUEST_SECONDS = 5, 60
# By an error's name. The first that fits counts.
_CLASSES = (
    ("SYNTAX_ERROR", ErrorClass.SYNTAX),
    ("PERMISSION_DENIED|READ_ONLY_VIOLATION", ErrorClass.NOT_PERMITTED),
    ("FUNCTION_NOT_FOUND|OPERATOR_NOT_FOUND", ErrorClass.UNKNOWN_FUNCTION),
    (".*_NOT_FOUND|MISSING_(SCHEMA|CATALOG)_NAME", ErrorClass.UNKNOWN_NAME),
    ("EXPRESSION_NOT_AGGREGATE|NESTED_AGGREGATION|MISSING_GROUP_BY", ErrorClass.GROUPING),
    ("NOT_SUPPORTED|UNSUPPORTED_.*", ErrorClass.NOT_SUPPORTED),
    ("DIVISION_BY_ZERO", ErrorClass.DIVISION_BY_ZERO),
    ("INVALID_CAST_ARGUMENT", ErrorClass.CONVERSION),
    ("NUMERIC_VALUE_OUT_OF_RANGE", ErrorClass.OUT_OF_RANGE),
    ("SUBQUERY_MULTIPLE_ROWS", ErrorClass.MANY_ROWS),
    ("INVALID_FUNCTION_ARGUMENT|GENERIC_USER_ERROR|JSON_.*|PATH_EVALUATION_ERROR", ErrorClass.INVALID_VALUE),
    ("EXCEEDED_(TIME|CPU)_LIMIT", ErrorClass.TIME_LIMIT),
    (".*MEMORY.*", ErrorClass.MEMORY_LIMIT),
    ("EXCEEDED_.*|QUERY_(TEXT_TOO_LARGE|HAS_TOO_MANY_STAGES)|TOO_MANY_.*|COMPILER_ERROR", ErrorClass.ENGINE_LIMIT),
    (".*CANCELED|ADMINISTRATIVELY_.*|ABANDONED_.*|SERVER_(STARTING_UP|SHUTTING_DOWN)", ErrorClass.ENGINE_LOST),
    ("QUERY_(REJECTED|QUEUE_FULL)|INVALID_SESSION_PROPERTY", ErrorClass.ENGINE_FAULT),
)
# Such as "$path", which only a table of files has.
_HIDDEN_COLUMN = re.compile(r"line [\d:]+ Column '(\S+\.)?\$\w+' cannot be resolved")


class TrinoClient(Client):
    spelling = TrinoSpelling()

    def __init__(self, address: str, variables: Mapping[str, str]) -> None:
        try:
            import requests
            from trino import auth
        except ImportError:
            raise Failure(ErrorClass.ENGINE_DOWN, "It needs Redline's extra `trino`.") from None
        logging.getLogger("trino").setLevel(logging.CRITICAL)  # it logs requests and errors, with the rows in them
        self._url, self._user = urlsplit(address), variables.get("user") or "redline"
        if self._url.scheme not in ("http", "https") or not self._url.hostname or self._url.password:
            raise Failure(ErrorClass.ENGINE_DOWN, "Its `url` is no address such as https://host:8443.")
        self._auth = auth.JWTAuthentication(variables["token"]) if variables.get("token") else None
        if password := variables.get("password"):
            self._auth = auth.BasicAuthentication(self._user, password)
        if self._auth and self._url.scheme != "https":
            raise Failure(ErrorClass.ENGINE_DOWN, "A password or a token is sent only to an https `url`.")
        self._http = requests.Session()
        self._http.verify = variables.get("verify") or True
        self.properties = {key[8:]: value for key, value in variables.items() if key.startswith("session.")}
        self._running: Any = None
        try:
            self.version = str(self.rows("select version()")[0][0])
        except Failure as failure:
            self.close()
            raise Failure(
                ErrorClass.ENGINE_DOWN, failure.detail or "Its server refuses this login or `session`."
            ) from None

    def rows(self, statement: str) -> list[list[Any]]:
        with failures(statement):
            return list(self._start(statement))

    def columns(self, query: str) -> Columns:
        opening = "select * from ("
        statement = f"{opening}{query}\n) as result limit 0"
        with offsets_from(len(opening)), failures(statement, has_no_rows=True):
            list(self._start(statement))
            return [(each["name"], tree_from(each["typeSignature"])) for each in self._running.columns]

    def batches(self, query: str) -> Iterator[pa.RecordBatch]:
        try:
            with failures(query):
                rows = iter(self._start(query))
                while some := list(islice(rows, BATCH_ROWS)):
                    columns = [pa.array(cells, pa.string()) for cells in zip(*some, strict=True)]
                    yield pa.record_batch(columns, [each["name"] for each in self._running.columns])
        except GeneratorExit:
            self.cancel()
            raise

    def schemas(self, catalog: Relation) -> list[str]:
        listed = self.rows(f"show schemas from {self.spelling.quoted(*catalog)}")
        return [name for (name,) in listed if name != "information_schema"]

    def tables(self, schema: Relation) -> list[str]:
        return [name for (name,) in self.rows(f"show tables from {self.spelling.quoted(*schema)}")]

    def cancel(self) -> None:
        if self._running is not None and not self._running.finished:
            with failures():
                self._running.cancel()

    def close(self) -> None:
        self._http.close()

    def _start(self, statement: str) -> Any:
        from trino.client import ClientSession, TrinoQuery, TrinoRequest

        # With no catalog or schema, a name that is not ours finds no table.
        session = ClientSession(user=self._user, source="redline", properties=dict(self.properties), timezone="UTC")
        url = self._url
        request = TrinoRequest(
            url.hostname,
            url.port or (443 if url.scheme == "https" else 80),
            session,
            http_session=self._http,
            http_scheme=url.scheme,
            auth=self._auth,
            request_timeout=_REQUEST_SECONDS,
        )
        self._running = TrinoQuery(request, statement, legacy_primitive_types=True)
        return self._running.execute()


@contextmanager
def failures(query: str = "", has_no_rows: bool = False) -> Iterator[None]:
    from trino.exceptions import HttpError, TrinoQueryError

    try:
        yield
    except (Failure, MemoryError):
        raise
    except TrinoQueryError as error:
        error_class, offset = _class_of(error), None
        if place := re.match(r"line (\d+):(\d+): ", error.message):
            offset = offset_of(query, int(place[1]), int(place[2]) - 1)
        said = error.message[place.end() if place else 0 :].partition("\n")[0].partition(" Expecting: ")[0]
        raise Failure(error_class, said if has_no_rows and error_class.is_fault_of_sql else None, offset) from None
    except Exception as error:
        status = re.match(r"error (\d+)", str(error)) if isinstance(error, HttpError) else None
        why = f"it answered with status {status[1]}" if status else why_unreachable(error)
        raise Failure(ErrorClass.ENGINE_LOST, f"Its server cannot be used: {why}.") from None


def _class_of(error: Any) -> ErrorClass:
    if _HIDDEN_COLUMN.match(error.message):
        return ErrorClass.BEYOND_ENGINE
    if found := next((each for pattern, each in _CLASSES if re.fullmatch(pattern, error.error_name or "")), None):
        return ErrorClass.ENGINE_LIMIT if error.message.startswith("Recursion depth limit") else found
    return ErrorClass.INVALID_QUERY if error.error_type == "USER_ERROR" else ErrorClass.ENGINE_FAULT
