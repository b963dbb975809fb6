"""Each of dbt's unit tests as one query: the model's SQL over the given rows, set against the expected ones."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from sqlglot import exp

from gates.profiles import profile_of
from gates.project.dbt.artifacts import Dependencies, File, Manifest, Node, Values
from gates.project.dbt.data_tests import NotRun, Tests, line_naming
from gates.project.dbt.files import Files
from gates.project.dbt.fixtures import Fixtures, Rows, columns_of, fixtures_for
from gates.project.dbt.incremental import first_build, shows_later_build
from gates.project.dbt.macros import Macros
from gates.project.dbt.naming import DOTTED
from gates.project.model import DataTest
from gates.project.statement import Statement
from gates.sql.parse import parse

_ACTUAL, _EXPECTED, _GIVEN = "redline_actual", "redline_expected", "redline_given_{}"
# What dbt calls the CTE into which it copies an ephemeral model.
_INLINED = "__dbt__cte__"


class _Rows(BaseModel, extra="forbid", defer_build=True):
    # A fixture file's content is here too, and CSV is read already.
    rows: list[dict[str, Any]] | str
    fixture: str | None = None
    format: str = "dict"


class _Given(_Rows):
    input: str


class _Definition(BaseModel, defer_build=True):
    given: list[_Given]
    expect: _Rows
    overrides: Values = {}
    config: Values = {}
    depends_on: Dependencies


class _Unfaithful(Exception):
    """No query would do what dbt does. The text follows "It is not run, since"."""


def read_unit_tests(
    manifest: Manifest, files: Files, names: Mapping[str, str], dialect: str, head: Manifest | None
) -> Tests:
    """`head` is given where this is the base. A test that it drops takes its model, to show whether it would fail."""
    found = Tests()
    for key, entry in manifest.unit_tests.items():
        file, model = files.path(entry.package_name, entry.original_file_path), None
        try:
            definition = _definition(entry)
            tested = next(iter(definition.depends_on.nodes), "")
            if (model := names.get(tested)) is None or tested not in manifest.nodes:
                raise _Unfaithful("its model was not compiled")
            side = head if head and key not in head.unit_tests and tested in head.nodes else manifest
            text, missing = _Query(definition, tested, side, dialect).write()
        except _Unfaithful as why:
            found.not_run[key] = NotRun(file, model, str(why))
            continue
        found.made[key] = DataTest(
            f"{model}: unit test {entry.name}",
            model,
            "unit",
            Statement(text, file, compiled=True),
            file,
            line_naming(files.text(file) or "", entry.name),
            fixtures=tuple(each.rows for each in (*definition.given, definition.expect) if isinstance(each.rows, str)),
            not_given=tuple(names.get(each, each) for each in missing),
        )
    return found


def fixture_names(entry: File) -> set[str]:
    """Of the files that hold its rows, less their folders and suffixes."""
    try:
        definition = _definition(entry)
    except _Unfaithful:
        return set()
    return {each.fixture for each in (*definition.given, definition.expect) if each.fixture}


def _definition(entry: File) -> _Definition:
    try:
        return _Definition.model_validate(entry.model_extra)
    except ValidationError:
        raise _Unfaithful("it is written in a form that Redline does not know") from None


class _Query:
    def __init__(self, definition: _Definition, tested: str, manifest: Manifest, dialect: str) -> None:
        self._definition, self._tested, self._dialect = definition, tested, dialect
        self._manifest, self._model, self._profile = manifest, manifest.nodes[tested], profile_of(dialect)

    def write(self) -> tuple[str, list[str]]:
        """The SQL, and the unique ids of the model's inputs that are not given, for which dbt fails the test."""
        if (fixtures := fixtures_for(self._profile)) is None:
            raise _Unfaithful("Redline cannot write out rows for this warehouse")
        code = self._code()
        read = {key: node for key in self._model.depends_on.nodes if (node := self._node(key))}
        given = self._given(read | {self._tested: self._model})
        if missing := [key for key in read if key not in given]:
            return "select 1 as input_not_given", missing
        if self._tested not in given and self._model.relation_name in DOTTED.findall(code):
            raise _Unfaithful("its model reads its own table, and no rows are given for `this`")
        tables: list[tuple[str, str]] = []
        for key, rows in given.items():
            node, name = read.get(key, self._model), _GIVEN.format(len(tables))
            if isinstance(rows, str):
                tables.append((name, rows))
            elif node.is_ephemeral or not node.relation_name:
                raise _Unfaithful("the rows of an ephemeral input are not given as SQL")
            else:
                tables.append((name, fixtures.given(self._settled(rows), node.relation_name)))
            code = _reading(code, node, name)
        expected, failures = self._comparison(fixtures)
        tables += [(_ACTUAL, code), *([(_EXPECTED, expected)] if expected else [])]
        return "with " + ",\n".join(f"{name} as (\n{query}\n)" for name, query in tables) + f"\n{failures}", []

    def _node(self, key: str) -> Node | None:
        return self._manifest.nodes.get(key) or self._manifest.sources.get(key)

    def _code(self) -> str:
        overrides, model = self._definition.overrides, self._model
        macros = dict(written) if isinstance(written := overrides.get("macros"), dict) else {}
        is_later = macros.pop("is_incremental", None)
        if macros or any(value for key, value in overrides.items() if key != "macros"):
            raise _Unfaithful("it overrides macros or variables, which only dbt can compile")
        if self._definition.config.get("sql_header") or model.original_file_path.endswith(".py"):
            raise _Unfaithful("it needs more than its model's query")
        first = first_build(model, self._dialect, Macros(self._manifest))
        if is_later and first is None:
            raise _Unfaithful("it is of an incremental build, and its model was not compiled for one")
        if not is_later and first is None and shows_later_build(model):
            raise _Unfaithful("it is of a first build, and its model was compiled for an incremental one")
        return (None if is_later else first) or model.compiled_code or ""

    def _given(self, inputs: Mapping[str, Node]) -> dict[str, Rows | str]:
        """By unique id. dbt takes no notice of rows for what the model does not read."""
        given: dict[str, Rows | str] = {}
        for each in self._definition.given:
            if each.input.strip() == "this":
                given[self._tested] = each.rows
                continue
            matches = [key for key, node in inputs.items() if key != self._tested and _is_named(node, each.input)]
            if len(matches) > 1:
                raise _Unfaithful("one of its inputs could be either of two models")
            given |= dict.fromkeys(matches, each.rows)
        return given

    def _comparison(self, fixtures: Fixtures) -> tuple[str | None, str]:
        """The expected rows, and the query for those that only one side has."""
        rows, checks = self._definition.expect.rows, []
        if not rows:
            return None, f"select 1 as failure from {_ACTUAL}"
        if isinstance(rows, str):
            columns, expected = self._outputs(rows), rows
            # Against SQL, dbt compares every column of the model. This raises an error if one is left out.
            nulls = ", ".join(["null"] * len(columns))
            checks = [f"select * from {_ACTUAL} where false union all select {nulls} where false"]
        else:
            settled = self._settled(rows)
            columns = columns_of(settled)
            if not columns or any(list(row) != columns for row in settled):
                raise _Unfaithful("its expected rows do not all name the same columns in the same order")
            expected = fixtures.expected(settled, _ACTUAL)
        sides = [fixtures.compared(columns, table) for table in (_ACTUAL, _EXPECTED)]
        checks += [f"{one} except all {other}" for one, other in (sides, sides[::-1])]
        return expected, "\nunion all\n".join(f"select 1 as failure from ({each}) as unmatched" for each in checks)

    def _outputs(self, query: str) -> list[str]:
        tree = parse(query, self._dialect).tree
        outputs = tree.selects if isinstance(tree, exp.Query) else []
        names = [each.args.get("alias") if isinstance(each, exp.Alias) else each.this for each in outputs]
        named = [each for each in names if isinstance(each, exp.Identifier)]
        if not named or len(named) < len(names):
            raise _Unfaithful("the SQL of its expected rows does not name each column")
        return [self._profile.fold(each.name, each.quoted) for each in named]

    def _settled(self, rows: Rows) -> Rows:
        """dbt matches names in any case. One that the model has in quotes is taken as it is written there."""
        quoted = {name.lower(): name for name in re.findall(r'"([^"\n]+)"', self._model.compiled_code or "")}
        return [{quoted.get(name.lower(), name.lower()): value for name, value in row.items()} for row in rows]


def _is_named(node: Node, call: str) -> bool:
    """Whether `ref('a')`, `ref('package', 'a', v=2)` or `source('s', 't')` stands for the node."""
    version = re.search(r"\b(?:v|version)\s*=\s*['\"]?([\w.]+)['\"]?", call)
    words = re.findall(r"['\"]([^'\"]*)['\"]", call.replace(version[0], "") if version else call)
    if call.lstrip().startswith("source"):
        return node.resource_type == "source" and words == [node.source_name, node.name]
    wanted = version[1] if version else str(node.latest_version)
    is_version = node.version is None or str(node.version) == wanted
    return node.resource_type != "source" and words in ([node.name], [node.package_name, node.name]) and is_version


def _reading(code: str, node: Node, instead: str) -> str:
    if not node.is_ephemeral:
        identifier = node.identifier or node.alias or node.name
        respelled = re.compile(rf"\b(from|join)\s+[\w\".]*(?<!\w){re.escape(identifier)}\b", re.IGNORECASE)
        if str(node.relation_name) not in code and respelled.search(code):
            raise _Unfaithful("its model names an input otherwise than `ref` or `source` does")
        return DOTTED.sub(lambda found: instead if found[0] == node.relation_name else found[0], code)
    # Its own CTE, which comes first, stays and is read by nothing.
    pieces = re.split(rf"\b({_INLINED}{re.escape(node.alias or node.name)})\b", code)
    return "".join(instead if index % 2 and index > 1 else piece for index, piece in enumerate(pieces))
