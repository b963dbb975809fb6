"""Spark, in a session of the run's own. Its tables are temporary views, which go with the session."""

import re
import uuid
from collections.abc import Iterator, Sequence
from itertools import pairwise

import pyarrow as pa
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from gates.plane.clusters.engine import ClusterEngine
from gates.plane.engines.interface import Opening
from gates.plane.engines.spark.client import SparkClient, connect, failures
from gates.plane.failure import ErrorClass, Failure
from gates.sql.parse import Parsed, sqlglot_dialect

# They call the JVM, open files, tell secrets, or make a name out of a string.
_REACHING = "java_method|reflect|try_reflect|from_protobuf|to_protobuf|identifier|secret|try_secret|read_files|jdbc"
_IN_A_PLAN = re.compile(
    r"(?m)^[ :]*[+:]- [*()\d ]*(Relation|RelationV2|HiveTableRelation|FileScan|BatchScan|\w*ScriptTransformation)\b"
    r"|\b(java_method|reflect|try_reflect)\("
)
_ANSI = "spark.sql.ansi.enabled"


class Spark(ClusterEngine):
    dialect = "spark"
    client: SparkClient

    def __init__(self, opening: Opening) -> None:
        scratch = str(uuid.uuid4())
        super().__init__(opening, SparkClient(_with_session(opening.address, scratch), opening.variables), scratch)
        self._frames: dict[str, object] = {}
        try:
            with failures():
                self._is_strict = self.client.session.conf.get(_ANSI) == "true"
                for statement in _statements(opening.setup):
                    self.client.session.sql(statement)
        except Failure:
            self.close()
            raise Failure(ErrorClass.ENGINE_DOWN, "Its `setup` file does not run.") from None

    @property
    def cluster(self) -> str:
        return self.opening.address.partition(";")[0]

    def store(self, name: str, texts: pa.Table, values: Sequence[str]) -> str:
        session, named = self.client.session, zip(values, texts.column_names, strict=True)
        with failures():
            if not self._is_strict:  # or a value that does not fit would turn into NULL
                session.conf.set(_ANSI, "true")
            try:
                nothing = (f"cast(null as string) as {cell}" for cell in texts.column_names)
                rows = session.createDataFrame(texts) if texts.num_rows else session.range(0).selectExpr(*nothing)
                frame = rows.selectExpr(*(f"{value} as {cell}" for value, cell in named))
                self._frames[name] = stored = frame.localCheckpoint()
                stored.createTempView(name)
            finally:
                if not self._is_strict:
                    session.conf.set(_ANSI, "false")
        return name

    def discard(self, stored: str) -> None:
        with failures():
            self.client.session.catalog.dropTempView(stored)
            del self._frames[stored]

    def remove(self, scratch: str) -> None:
        if scratch != self.scratch:
            connect(_with_session(self.opening.address, scratch)).stop()
            return
        with failures():
            self.client.session.client.release_session()
        self.client.session.release_session_on_close = False

    def check_text(self, parsed: Parsed) -> None:
        assert parsed.tree is not None
        for token, following in pairwise(parsed.tokens):
            if following.token_type is TokenType.L_PAREN and re.fullmatch(_REACHING, token.text, re.IGNORECASE):
                raise Failure(ErrorClass.NOT_PERMITTED, None, token.start)
        for node in parsed.tree.walk():
            # An option of these names a file.
            of_xml = isinstance(node, exp.Anonymous) and node.name.lower() in ("from_xml", "schema_of_xml")
            if isinstance(node, exp.QueryTransform) or (of_xml and len(node.expressions) > 1 + ("from" in node.name)):
                raise Failure(ErrorClass.NOT_PERMITTED, None, parsed.span(node)[0])

    def check_plan(self, query: str) -> None:
        with failures():
            # Inside another query, none of its nodes is the root, so each has a branch before it.
            explained = self.client.session.sql(f"explain extended select * from ({query}\n) as plan")
            plan = "\n".join(row[0] for row in explained.collect())
        if _IN_A_PLAN.search(plan):
            raise Failure(ErrorClass.NOT_PERMITTED)


def _with_session(address: str, session_id: str) -> str:
    place, _, options = address.partition(";")
    return ";".join(filter(None, (f"{place.rstrip('/')}/", options, f"session_id={session_id}")))


def _statements(script: str) -> Iterator[str]:
    start = None
    for token in sqlglot_dialect(Spark.dialect).tokenize(f"{script}\n;"):
        if token.token_type is not TokenType.SEMICOLON:
            start = token.start if start is None else start
        elif start is not None:
            yield script[start : token.start]
            start = None
