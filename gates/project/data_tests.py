"""The `key` and `tests` of a table or model, each as a query that gives the rows that fail it."""

import hashlib
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from gates.profiles import PORTABLE, Profile, profile_of
from gates.project.model import DataTest, Relation
from gates.project.names import column_name, name_of, relation_of
from gates.project.place import Place, read_sql
from gates.project.schemas import DataTestEntry, TestedEntry
from gates.project.semantic import origins_of
from gates.project.statement import Statement
from gates.project.tree import Tree
from gates.project.yaml_file import YamlError
from gates.report.finding import Finding

# What stands before and after the author's text in the query of an `expression` test.
EXPRESSION_OPENS, EXPRESSION_CLOSES = "\nWHERE NOT (", "\n)"
_LONGEST_SUBJECT = 100
_NAME_ENDS = re.compile(r'["`](?=\s|$)|\w$')
# What YAML itself reads as no text.
_BARE = re.compile(r"(?P<date>\d{4}-\d\d-\d\d)|-?(0|[1-9]\d*)(\.\d+)?|(?i:true|false)", re.ASCII)

_Kind = Literal["unique", "not_null", "accepted_values", "relationships", "expression", "sql"]
# A piece of SQL, and the entry that it stands for or the offset of each of its characters.
_Piece = tuple[str, Place | list[int]]


@dataclass(frozen=True)
class DeclaredTest:
    test: DataTest
    at: Place
    # For a test in a file of its own, whose statement is still empty: that file, and the folder that must hold it.
    sql_path: str | None = None
    folder: str = ""

    def read(self, tree: Tree) -> DataTest | Finding:
        if self.sql_path is None:
            return self.test
        try:
            statement = read_sql(tree, self.sql_path, self.folder, self.at, f"a test of {self.test.model}")
        except YamlError as error:
            return error.findings[0]
        return replace(self.test, statement=statement)


def key_of(entry: TestedEntry) -> tuple[str, ...]:
    return tuple(map(column_name, entry.key))


def declare_tests(
    entry: TestedEntry, relation: Relation, folder: str, key_at: Place, tests_at: Place, dialect: str = PORTABLE
) -> tuple[DeclaredTest, ...]:
    """`key_at` and `tests_at` are the entries that hold those keys: an overlay may set one and not the other."""
    declared, profile = [], profile_of(dialect)
    if entry.key:
        writer = _Writer(relation, key_at.below("key"), "error", profile)
        declared += [writer.unique(entry.key), *writer.not_null(entry.key)]
    for index, test in enumerate(entry.tests):
        writer = _Writer(relation, tests_at.below("tests", index, test.kind), test.severity, profile)
        declared += _declare(test, writer, folder)
    return _named_apart(declared)


def _declare(entry: DataTestEntry, writer: "_Writer", folder: str) -> Iterable[DeclaredTest]:
    if entry.not_null:
        return writer.not_null(entry.not_null)
    if entry.unique:
        return [writer.unique(entry.unique)]
    if accepted := entry.accepted_values:
        return [writer.accepted_values(accepted.column, accepted.values)]
    if link := entry.relationships:
        return [writer.relationships(link.column, link.to, link.field)]
    if entry.expression:
        return [writer.expression(entry.expression)]
    assert entry.sql
    return [writer.in_file(entry.sql, folder)]


def _named_apart(declared: list[DeclaredTest]) -> tuple[DeclaredTest, ...]:
    """A test that is declared twice, as by `key` and by `not_null`, runs once, at the stricter severity."""
    alike: dict[str, dict[tuple[str, str | None], DeclaredTest]] = {}
    for each in declared:
        namesakes, query = alike.setdefault(each.test.name, {}), (each.test.statement.text, each.sql_path)
        if query not in namesakes or namesakes[query].test.severity == "warn":
            namesakes[query] = each
    return tuple(
        replace(each, test=replace(each.test, name=f"{name} #{number}")) if number > 1 else each
        for name, namesakes in alike.items()
        for number, each in enumerate(namesakes.values(), 1)
    )


class _Writer:
    """Writes SQL that each engine of the dialect takes."""

    def __init__(self, relation: Relation, at: Place, severity: Literal["error", "warn"], profile: Profile) -> None:
        self._at, self._severity, self._profile = at, severity, profile
        self._model, self._table = name_of(relation), self._relation(relation)

    def not_null(self, columns: list[str]) -> Iterator[DeclaredTest]:
        for index, written in enumerate(columns):
            column = self._column(written)
            sql = f"SELECT 1 AS failure FROM {self._table} AS tested\nWHERE {column} IS NULL"
            yield self._test("not_null", _shown([written]), [(sql, self._at.below(index))])

    def unique(self, columns: list[str]) -> DeclaredTest:
        named = [(self._column(written), self._at.below(index)) for index, written in enumerate(columns)]
        pieces: list[_Piece] = [(f"SELECT count(*) AS copies FROM {self._table} AS tested", self._at)]
        for opening, between, after in (("\nWHERE ", " AND ", " IS NOT NULL"), ("\nGROUP BY ", ", ", "")):
            pieces += [((between if index else opening) + each + after, at) for index, (each, at) in enumerate(named)]
        pieces.append(("\nHAVING count(*) > 1", self._at))
        return self._test("unique", _shown(columns), pieces, tuple(map(column_name, columns)))

    def accepted_values(self, column: str, values: list[str]) -> DeclaredTest:
        listed = ", ".join(self._value(value, self._at.below("values", index)) for index, value in enumerate(values))
        pieces: list[_Piece] = [
            (
                f"SELECT 1 AS failure FROM {self._table} AS tested\nWHERE {self._column(column)}",
                self._at.below("column"),
            ),
            (f" NOT IN ({listed})", self._at.below("values")),
        ]
        return self._test("accepted_values", _shown([column]), pieces)

    def relationships(self, column: str, to: str, field: str) -> DeclaredTest:
        child = (f"child.{self._name(column)}", self._at.below("column"))
        parent = (f"parent.{self._name(field)}", self._at.below("field"))
        pieces: list[_Piece] = [
            (f"SELECT 1 AS failure FROM {self._table} AS child\nLEFT JOIN ", self._at),
            (self._relation(relation_of(to)), self._at.below("to")),
            (" AS parent ON ", self._at),
            *(parent, (" = ", self._at), child),
            *(("\nWHERE ", self._at), child, (" IS NOT NULL AND ", self._at), parent, (" IS NULL", self._at)),
        ]
        return self._test("relationships", _shown([column]), pieces)

    def expression(self, text: str) -> DeclaredTest:
        document = self._at.document
        origins = origins_of(text, document.node(self._at.path), document.text)
        # The bracket closes on a line of its own, in case the expression ends in a comment.
        pieces: list[_Piece] = [
            (f"SELECT 1 AS failure FROM {self._table}{EXPRESSION_OPENS}", self._at),
            (text, origins),
            (EXPRESSION_CLOSES, origins[-1:] * len(EXPRESSION_CLOSES)),
        ]
        return self._test("expression", " ".join(text.split()), pieces)

    def in_file(self, path: str, folder: str) -> DeclaredTest:
        declared = self._test("sql", posixpath.normpath(path), [])
        entry = Place(self._at.document, self._at.path[:-1])
        return replace(declared, at=entry, sql_path=posixpath.normpath(posixpath.join(folder, path)), folder=folder)

    def _value(self, value: str, at: Place) -> str:
        """A string literal mostly takes the type of its column, so `'1'` suits a number and text alike."""
        if self._profile.strict_literals and not at.document.node(at.path).style and (bare := _BARE.fullmatch(value)):
            return f"date '{value}'" if bare["date"] else value
        return self._profile.literal(value)

    def _relation(self, relation: Relation) -> str:
        return ".".join(map(self._profile.quoted, relation))

    def _name(self, written: str) -> str:
        return self._profile.quoted(column_name(written))

    def _column(self, written: str) -> str:
        """With its table, or one that is gone could be taken for an output of the test, or for a whole row."""
        return f"tested.{self._name(written)}"

    def _test(self, kind: _Kind, subject: str, pieces: list[_Piece], columns: tuple[str, ...] = ()) -> DeclaredTest:
        document = self._at.document
        origins: list[int] = []
        for text, at in pieces:
            origins += _across(text, at) if isinstance(at, Place) else at
        statement = Statement("".join(text for text, _ in pieces), document.file, document.text, tuple(origins))
        if len(subject) > _LONGEST_SUBJECT:
            subject = f"{subject[: _LONGEST_SUBJECT - 10]}… {hashlib.sha256(subject.encode()).hexdigest()[:8]}"
        name, line = f"{self._model}: {kind} {subject}", self._at.line
        test = DataTest(name, self._model, kind, statement, document.file, line, columns, self._severity)
        return DeclaredTest(test, self._at)


def _across(text: str, at: Place) -> list[int]:
    """A finding marks from the origin of its first character to that of its last, which is then the whole entry."""
    node = at.document.node(at.path)
    last = max(node.start, node.end - 1) if isinstance(node.content, str) else node.start
    # A name in generated SQL ends in a quote that a space or nothing follows, or else it ends its piece.
    origins = [node.start] * len(text)
    for found in _NAME_ENDS.finditer(text):
        origins[found.start()] = last
    return origins


def _shown(columns: list[str]) -> str:
    return ", ".join(name_of((column_name(written),)) for written in columns)
