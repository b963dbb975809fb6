"""The parts of `manifest.json` and `catalog.json` that are used, and what is wrong with files that are not those."""

import codecs
import re
from functools import lru_cache
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from gates.errors import PlainError

MANIFEST_VERSIONS = range(9, 13)
COMPILE = "Run `dbt compile` (or `dbt docs generate`, which also writes the catalog), and use its output."

T = TypeVar("T", bound=BaseModel)
_OR_EMPTY = BeforeValidator(lambda value: {} if value is None else value)
Values = Annotated[dict[str, Any], _OR_EMPTY]
FilePath = Annotated[str, AfterValidator(lambda path: path.replace("\\", "/"))]


class ArtifactError(PlainError):
    def __init__(self, file: str, problem: str, remedy: str = COMPILE) -> None:
        super().__init__(file, problem, remedy)
        self.file, self.problem, self.remedy = file, problem, remedy

    def __str__(self) -> str:
        return f"{self.problem} {self.remedy}"


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class _Entry(_Part):
    """Keeps the fields that are not read, so that a difference in one is noticed."""

    model_config = ConfigDict(extra="allow")


class Metadata(_Part):
    dbt_schema_version: str
    adapter_type: str | None = None
    project_name: str | None = None
    invocation_id: str | None = None
    run_started_at: str | None = None
    generated_at: str | None = None
    dbt_version: str | None = None

    @property
    def release(self) -> tuple[str, ...]:
        return self.dbt_schema_version, *(self.dbt_version or "").split(".")[:2]


class _Labelled(_Entry):
    name: str
    meta: Values = {}
    config: Values = {}

    @property
    def labels(self) -> dict[str, Any]:
        """dbt moved `meta` under `config`, and writes it in either place."""
        inner = self.config.get("meta")
        return {**self.meta, **inner} if isinstance(inner, dict) else self.meta


class DocumentedColumn(_Labelled):
    data_type: str | None = None
    quote: bool | None = None


class Dependencies(_Part):
    nodes: list[str] = []
    macros: list[str] = []


class TestMetadata(_Entry):
    name: str = ""
    kwargs: Values = {}


class Node(_Labelled):
    """A model, seed, snapshot, test, source, hook or function."""

    resource_type: str
    package_name: str = ""
    original_file_path: FilePath = ""
    patch_path: FilePath | None = None
    description: str | None = None
    tags: list[str] = []
    unrendered_config: Values = {}
    columns: Annotated[dict[str, DocumentedColumn], _OR_EMPTY] = {}
    depends_on: Dependencies = Field(default_factory=Dependencies)
    version: str | int | float | None = None
    latest_version: str | int | float | None = None
    checksum: Values = {}
    raw_code: str | None = None
    compiled_code: str | None = None
    # As compiled SQL spells it, quotes and all. An ephemeral model has none.
    relation_name: str | None = None
    database: str | None = None
    schema_name: str | None = Field(None, alias="schema")
    alias: str | None = None
    # Of sources.
    identifier: str | None = None
    source_name: str = ""
    source_meta: Values = {}
    unrendered_database: str | None = None
    unrendered_schema: str | None = None
    # Of generic tests.
    column_name: str | None = None
    attached_node: str | None = None
    test_metadata: TestMetadata | None = None

    @property
    def has_sql(self) -> bool:
        return self.resource_type in ("model", "snapshot")

    @property
    def is_query(self) -> bool:
        return self.has_sql or self.resource_type == "test"

    @property
    def is_ephemeral(self) -> bool:
        return self.config.get("materialized") == "ephemeral"

    @property
    def is_blank(self) -> bool:
        """An empty file, which dbt skips, or another project's model, whose code is not here."""
        return self.has_sql and self.compiled_code is None and not (self.raw_code or "").strip()


class File(_Entry):
    """A macro, a disabled node, or another entry of which little is read."""

    name: str = ""
    package_name: str = ""
    original_file_path: FilePath = ""
    patch_path: FilePath | None = None
    macro_sql: str = ""


class Consumer(_Labelled):
    """An exposure, a metric, a semantic model or a saved query."""

    type: str | None = None
    url: str | None = None
    owner: Values = {}
    original_file_path: FilePath = ""
    package_name: str = ""
    depends_on: Dependencies = Field(default_factory=Dependencies)


class _Versioned(_Part):
    metadata: Metadata


class Manifest(_Versioned):
    model_config = ConfigDict(extra="allow")

    nodes: dict[str, Node]
    sources: dict[str, Node] = {}
    macros: dict[str, File] = {}
    disabled: Annotated[dict[str, list[File]], _OR_EMPTY] = {}
    exposures: dict[str, Consumer] = {}
    metrics: dict[str, Consumer] = {}
    semantic_models: dict[str, Consumer] = {}
    saved_queries: dict[str, Consumer] = {}
    functions: dict[str, Node] = {}
    unit_tests: dict[str, File] = {}
    groups: dict[str, File] = {}
    docs: dict[str, File] = {}


class StoredColumn(_Part):
    name: str
    type: str | None = None
    index: int = 0


class StoredTable(_Part):
    columns: dict[str, StoredColumn]


class Catalog(_Versioned):
    nodes: dict[str, StoredTable] = {}
    sources: dict[str, StoredTable] = {}


@lru_cache(maxsize=4)
def load_manifest(content: bytes) -> Manifest:
    manifest = _load(content, Manifest, "manifest", MANIFEST_VERSIONS, COMPILE)
    if not manifest.metadata.adapter_type:
        raise ArtifactError("manifest.json", "dbt's manifest does not name its adapter.")
    return manifest


@lru_cache(maxsize=4)
def load_catalog(content: bytes) -> Catalog:
    return _load(content, Catalog, "catalog", range(1, 2), "Run `dbt docs generate`, or leave the catalog out.")


def _load(content: bytes, shape: type[T], kind: str, versions: range, remedy: str) -> T:
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        loaded = shape.model_validate_json(content)
        problem = _wrong_version(loaded, kind, versions)
        if problem is None:
            return loaded
    except ValidationError as error:
        problem = _why_not(content, error, kind, versions)
    raise ArtifactError(f"{kind}.json", problem, remedy)


def _why_not(content: bytes, error: ValidationError, kind: str, versions: range) -> str:
    fault = error.errors(include_input=False)[0]
    if fault["type"] == "json_invalid":
        if "EOF" in fault["msg"]:
            return f"dbt's {kind} is cut short: its JSON ends after {len(content):,} bytes."
        return f"dbt's {kind} is not JSON ({fault['msg'].removeprefix('Invalid JSON: ')})."
    try:
        problem = _wrong_version(_Versioned.model_validate_json(content), kind, versions)
    except ValidationError:
        return f"This is not dbt's {kind}: it has no `metadata.dbt_schema_version`."
    return problem or f"dbt's {kind} is not as dbt writes it, at `{'.'.join(map(str, fault['loc']))[:200]}`."


def _wrong_version(loaded: BaseModel, kind: str, versions: range) -> str | None:
    assert isinstance(loaded, _Versioned)
    found = re.search(r"/([\w-]{1,40})/v(\d{1,4})\b", loaded.metadata.dbt_schema_version)
    if found is None:
        return f"dbt's {kind} is of an unknown version."
    if found[1] != kind:
        return f"This is dbt's {found[1]}, where its {kind} is wanted."
    if int(found[2]) not in versions:
        known = f"v{versions[0]} to v{versions[-1]} (dbt Core 1.5 to 1.12)" if len(versions) > 1 else f"v{versions[0]}"
        return f"dbt's {kind} is of an unknown version, v{found[2]}; Redline reads {known}."
    return None
