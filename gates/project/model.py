"""A project, whichever files it was read from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from gates.project.statement import Statement
from gates.report.finding import Finding

# The parts of a name as SQL resolves it, case already settled: ("raw", "orders").
Relation = tuple[str, ...]
Labels = Mapping[str, Any]

ENGINES = ("duckdb", "postgres")


@dataclass(frozen=True)
class DbtSettings:
    """Where dbt's project and artifacts are, from the root of the repository."""

    project_dir: str = "."
    target_dir: str = "target"


@dataclass(frozen=True)
class Settings:
    """`redline.yml`."""

    # portable, duckdb or postgres; for a dbt project, also the name of its adapter.
    dialect: str = "portable"
    search_path: tuple[str, ...] = ()
    # The project's own functions, in lower case.
    functions: tuple[str, ...] = ()
    dbt: DbtSettings | None = None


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
    """A dbt test that needs a column to exist."""

    name: str
    model: str
    column: str
    file: str
    line: int = 1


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
