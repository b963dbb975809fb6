"""A project, whichever files it was read from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from gates.profiles import PORTABLE, engine_names
from gates.project.statement import Statement
from gates.report.finding import Finding

# The parts of a name as SQL resolves it, case already settled: ("raw", "orders").
Relation = tuple[str, ...]
Labels = Mapping[str, Any]

ENGINES = engine_names()


@dataclass(frozen=True)
class DbtSettings:
    """Where dbt's project and artifacts are, from the root of the repository."""

    project_dir: str = "."
    target_dir: str = "target"


@dataclass(frozen=True)
class Settings:
    """`redline.yml`."""

    # A profile's name. It is that of the adapter for a dbt project, and `portable_for` them where engines are named.
    dialect: str = PORTABLE
    search_path: tuple[str, ...] = ()
    # The project's own functions, in lower case.
    functions: tuple[str, ...] = ()
    dbt: DbtSettings | None = None
    # Patterns of files whose edits are not listed as unchecked.
    ignore: tuple[str, ...] = ()


@dataclass(frozen=True)
class Column:
    # As SQL resolves it, case already settled.
    name: str
    # As declared, such as `decimal(12,2)`. None if unknown.
    type: str | None = None
    meta: Labels = field(default_factory=dict)
    # The declaration's own spelling, where folding changed it. An output of either spelling fills a target column.
    written: str | None = None


@dataclass(frozen=True)
class Seed:
    """The CSV file that dbt loads a table from."""

    text: str = field(repr=False)
    delimiter: str = ","


@dataclass(frozen=True)
class Table:
    """A source."""

    # What reports, grants and the policy call it.
    name: str
    relation: Relation
    # None if unknown, as for a dbt source with no catalog.
    columns: tuple[Column, ...] | None
    file: str = ""
    meta: Labels = field(default_factory=dict)
    description: str = ""
    # Labels by column name, where the columns themselves are unknown.
    column_meta: Mapping[str, Labels] = field(default_factory=dict)
    seed: Seed | None = None
    # The columns that tell its rows apart, where that is declared. Its tests show an edit of it.
    key: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Model:
    name: str
    # Empty for a semantic model, which no SQL can read.
    relation: Relation
    # None if it cannot be got at; `Project.unreadable` then says why.
    statement: Statement | None
    kind: Literal["asset", "view", "semantic_model"] = "asset"
    # The declared target. None: the columns are inferred.
    columns: tuple[Column, ...] | None = None
    # Labels by column name, from the target or, in dbt, from documentation that declares no target.
    column_meta: Mapping[str, Labels] = field(default_factory=dict)
    engines: tuple[str, ...] | None = None
    meta: Labels = field(default_factory=dict)
    config: Labels = field(default_factory=dict)
    description: str = ""
    # The file that declares it, and the overlay in force.
    manifest: str = ""
    overlay: str | None = None
    # A semantic model's table, by name.
    table: str | None = None
    # The tables and models that dbt says it reads, which its SQL need not show.
    depends_on: tuple[str, ...] = field(default=(), compare=False)
    # True under a dbt contract, which takes the declared types and no narrower ones.
    exact_types: bool = False
    # For an incremental model that was compiled for a later build: its SQL on the first.
    first_build: str | None = field(default=None, compare=False)
    # The columns that tell its rows apart, where that is declared. An edit of it is no edit of the model.
    key: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Exposure:
    name: str
    type: str
    # Names of tables and models.
    depends_on: tuple[str, ...]
    owner: str | None = None
    url: str | None = None
    meta: Labels = field(default_factory=dict)
    file: str = ""


@dataclass(frozen=True)
class ColumnTest:
    """A dbt test, setting or semantic model that needs a column to exist."""

    name: str
    model: str
    column: str
    file: str
    line: int = 1
    kind: Literal["test", "setting", "semantic model"] = "test"
    # False for a name inside an expression, which may be a keyword rather than a column.
    certain: bool = True


@dataclass(frozen=True)
class Threshold:
    """dbt's terms for when a test warns and when it fails. Each is a piece of SQL."""

    fail_calc: str = "count(*)"
    warn_if: str = "!= 0"
    error_if: str = "!= 0"


@dataclass(frozen=True, eq=False)
class DataTest:
    """A query that should give no row. Each row that it gives is a failure."""

    # Tells it from the project's other tests, and stays when the test is edited.
    name: str
    # The table or model under test.
    model: str
    # `unit` runs on rows of its own, and `shape` asks only for columns and types. `sql` is any other query.
    kind: Literal["unique", "not_null", "accepted_values", "relationships", "expression", "sql", "unit", "shape"]
    statement: Statement
    # Where it is declared.
    file: str
    line: int = 1
    # For `unique` over all of the model's rows: the columns that it makes a key of.
    columns: tuple[str, ...] = ()
    severity: Literal["error", "warn"] = "error"
    threshold: Threshold | None = None
    # Of a unit test: the queries that its author wrote for its rows, and its model's inputs that it has no rows for.
    fixtures: tuple[str, ...] = ()
    not_given: tuple[str, ...] = ()

    def __eq__(self, other: object) -> bool:
        """By what it checks, wherever that is written: a test is not edited by an edit elsewhere in its file."""
        return isinstance(other, DataTest) and self._terms() == other._terms()

    def __hash__(self) -> int:
        return hash(self._terms())

    def _terms(self) -> tuple[object, ...]:
        return self.name, self.model, self.kind, self.statement.text, self.severity, self.threshold, self.not_given

    @property
    def threshold_sql(self) -> str | None:
        """Gives one row: whether it warns, and whether it fails, each as 1 or 0."""
        if (terms := self.threshold) is None:
            return None
        warns, fails = (
            f"case when {terms.fail_calc} {each} then 1 else 0 end" for each in (terms.warn_if, terms.error_if)
        )
        return f"select {warns} as warns, {fails} as fails from (\n{self.statement.text}\n) as failures"


@dataclass(frozen=True)
class PolicyFile:
    """Unparsed, so that a broken policy is the policy's fault and not the project's."""

    file: str
    content: bytes


@dataclass(frozen=True)
class Project:
    settings: Settings = field(default_factory=Settings)
    tables: Mapping[str, Table] = field(default_factory=dict)
    models: Mapping[str, Model] = field(default_factory=dict)
    exposures: Mapping[str, Exposure] = field(default_factory=dict)
    tests: tuple[ColumnTest, ...] = ()
    policy: PolicyFile | None = None
    # Files that do not load (`model` is None), and models whose SQL cannot be got at.
    unreadable: tuple[Finding, ...] = ()
    # By name.
    data_tests: Mapping[str, DataTest] = field(default_factory=dict)
