"""What each file of a project may hold."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from gates.common.words import in_a_row
from gates.profiles import PORTABLE, plain_dialects, profile_of
from gates.project.model import ENGINES
from gates.project.names import column_name, relation_of
from gates.project.yaml_file import Strict

# PostgreSQL cuts longer names silently, so that two could become one.
MAX_NAME_BYTES = 63


def _short(name: str) -> str:
    if not 0 < len(name.encode(errors="replace")) <= MAX_NAME_BYTES or "\x00" in name:
        raise ValueError(f"A name has 1 to {MAX_NAME_BYTES} bytes, and no NUL.")
    return name


def _table_name(written: str) -> str:
    relation = relation_of(written)
    if len(relation) > 2:
        raise ValueError(f"`{written}` has more than two parts. Write schema.name.")
    for part in relation:
        _short(part)
    return written


def _column_name(written: str) -> str:
    _short(column_name(written))
    return written


def _distinct_columns(columns: dict[str, Any]) -> dict[str, Any]:
    if not columns:
        raise ValueError("`columns` is empty. List the columns; for a model, leave the key out to have them inferred.")
    seen = set()
    for written in columns:
        if column_name(written) in seen:
            raise ValueError(f"The column `{written}` is repeated: unquoted names fold to lower case.")
        seen.add(column_name(written))
    return columns


def _known_engines(engines: list[str]) -> list[str]:
    if not engines:
        raise ValueError("`engines` is empty. Name an engine, or leave the key out to run on all.")
    for engine in engines:
        if engine not in ENGINES:
            raise ValueError(f"Unknown engine `{engine}`. The engines are {in_a_row(ENGINES)}.")
    return list(dict.fromkeys(engines))


# A key with nothing under it reads as null.
_OR_NO_ITEMS = BeforeValidator(lambda value: [] if value is None else value)
_OR_NO_KEYS = BeforeValidator(lambda value: {} if value is None else value)

TableName = Annotated[str, AfterValidator(_table_name)]
ColumnName = Annotated[str, AfterValidator(_column_name)]
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Labels = Annotated[dict[str, Any], _OR_NO_KEYS]
Engines = Annotated[list[str], AfterValidator(_known_engines)]
if TYPE_CHECKING:
    _Dialect = str
else:
    _Dialect = Literal[plain_dialects()]


class ColumnEntry(Strict):
    type: str | None = Field(None, description="A SQL type, such as decimal(12,2). Left out, it is unknown.")
    meta: Labels = {}
    description: str = ""


_TYPE_OR_ENTRY = BeforeValidator(
    lambda value: value if isinstance(value, dict) else {"type": value}, json_schema_input_type=ColumnEntry | str | None
)
Columns = Annotated[dict[ColumnName, Annotated[ColumnEntry, _TYPE_OR_ENTRY]], AfterValidator(_distinct_columns)]


class DbtEntry(Strict):
    project_dir: str = Field(".", description="The folder of dbt_project.yml, from the root of the repository.")
    target_dir: str = Field("target", description="Where dbt writes its artifacts, from that folder.")


class SettingsFile(Strict):
    """redline.yml"""

    version: Literal[1]
    dialect: _Dialect = PORTABLE
    engines: Engines | None = Field(None, description="The engines that portable SQL must suit.")
    search_path: Annotated[list[ColumnName], _OR_NO_ITEMS] = Field([], description="Schemas for unqualified tables.")
    functions: Annotated[list[TableName], _OR_NO_ITEMS] = Field([], description="The project's own functions.")
    dbt: Annotated[
        DbtEntry | None,
        BeforeValidator(
            lambda value: {} if value is None or value is True else None if value is False else value,
            json_schema_input_type=DbtEntry | bool | None,
        ),
    ] = Field(None, description="Present if the models come from dbt's artifacts.")
    ignore: Annotated[list[str], _OR_NO_ITEMS] = Field(
        [], description="Patterns of files and folders whose edits are not listed as unchecked."
    )

    @field_validator("engines")
    @classmethod
    def _suit_the_dialect(cls, engines: list[str] | None, info: ValidationInfo) -> list[str] | None:
        dialect = info.data.get("dialect", PORTABLE)
        if engines and dialect != PORTABLE and tuple(engines) != profile_of(dialect).runs_on:
            raise ValueError(f"`engines` goes with portable SQL, and the dialect is {dialect}. Leave one of them out.")
        return engines


def _distinct_names(columns: list[str]) -> list[str]:
    if len(set(map(column_name, columns))) < len(columns):
        raise ValueError("A column is listed twice.")
    return columns


def _sql_text(text: str) -> str:
    if "\x00" in text:
        raise ValueError("SQL cannot hold a NUL.")
    return text


def _no_null(values: Any) -> Any:
    if isinstance(values, list) and None in values:
        raise ValueError("NULL always passes this test, so leave it out. For the word itself, write 'null' in quotes.")
    return values


_ONE_OR_MORE = BeforeValidator(
    lambda value: [] if value is None else value if isinstance(value, list | dict) else [value],
    json_schema_input_type=list[str] | str,
)
ColumnNames = Annotated[list[ColumnName], _ONE_OR_MORE, AfterValidator(_distinct_names)]
_SqlText = Annotated[str, AfterValidator(_sql_text)]
_TEST_KINDS = ("not_null", "unique", "accepted_values", "relationships", "expression", "sql")


class AcceptedValuesEntry(Strict):
    column: ColumnName
    values: Annotated[
        list[_SqlText],
        Field(min_length=1),
        BeforeValidator(_no_null, json_schema_input_type=list[str | float | bool]),
    ]


class RelationshipsEntry(Strict):
    column: ColumnName
    to: TableName
    field: ColumnName = Field(description="The column of `to` that must hold each value.")


class DataTestEntry(Strict):
    """One test: a kind, and perhaps its severity."""

    not_null: ColumnNames = Field([], description="A column, or several, each tested by itself.")
    unique: ColumnNames = Field([], description="A column, or several that are unique together.")
    accepted_values: AcceptedValuesEntry | None = None
    relationships: RelationshipsEntry | None = None
    expression: _SqlText | None = Field(None, description="A condition that no row may make false.")
    sql: Name | None = Field(None, description="A SQL file, in or below this folder. Each row it gives is a failure.")
    severity: Literal["error", "warn"] = "error"

    @property
    def kind(self) -> str:
        return next(kind for kind in _TEST_KINDS if kind in self.model_fields_set)

    @model_validator(mode="after")
    def _is_one_test(self) -> Self:
        kinds = [f"`{kind}`" for kind in _TEST_KINDS if kind in self.model_fields_set]
        if not kinds:
            raise ValueError(f"This test has no kind. The kinds are {in_a_row(_TEST_KINDS)}.")
        if len(kinds) > 1:
            raise ValueError(f"One entry holds {in_a_row(kinds)}. Start each test with its own dash.")
        if not (value := getattr(self, self.kind)) or not str(value).strip():
            raise ValueError(f"`{self.kind}` is empty.")
        return self


def _spelled_out(test: Any) -> Any:
    if isinstance(test, str):
        raise ValueError("A test is a kind and what it applies to, as in `not_null: customer_id`.")
    return test


class TestedEntry(Strict):
    name: TableName
    key: ColumnNames = Field([], description="The columns that tell rows apart: unique together, and never NULL.")
    tests: Annotated[list[Annotated[DataTestEntry, BeforeValidator(_spelled_out)]], _OR_NO_ITEMS] = []


class TableEntry(TestedEntry):
    columns: Columns
    meta: Labels = {}
    description: str = ""


class CatalogFile(Strict):
    """catalog/*.yml"""

    tables: Annotated[list[TableEntry], _OR_NO_ITEMS] = []


class OverlayEntry(TestedEntry):
    sql: Name | None = None
    columns: Columns | None = Field(None, description="The declared columns. Left out, they are inferred.")
    engines: Engines | None = Field(None, description="Run on these engines only.")
    meta: Labels = {}
    config: Labels = {}
    description: str = ""


class AssetEntry(OverlayEntry):
    """An asset of a pipeline, or views/*.yml"""

    sql: Name = Field(description="The SQL file, in or below this folder.")


class PipelineFile(Strict):
    """pipelines/NAME/pipeline.yml"""

    assets: Annotated[list[AssetEntry], _OR_NO_ITEMS] = []
    description: str = ""


class OverlayFile(Strict):
    """pipelines/NAME/overlays/ENV.yml"""

    assets: Annotated[list[OverlayEntry], _OR_NO_ITEMS] = []


class SemanticFile(Strict):
    """semantic/*.yml"""

    name: Name
    table: TableName
    dimensions: Annotated[dict[ColumnName, str], _OR_NO_KEYS] = Field({}, description="Names and SQL expressions.")
    measures: Annotated[dict[ColumnName, str], _OR_NO_KEYS] = Field({}, description="Names and SQL aggregates.")
    engines: Engines | None = None
    meta: Labels = {}
    description: str = ""

    @model_validator(mode="after")
    def _has_fields(self) -> Self:
        if not self.dimensions and not self.measures:
            raise ValueError("A semantic model needs a dimension or a measure.")
        return self


class OwnerEntry(Strict):
    name: str | None = None
    email: str | None = None


class ExposureEntry(Strict):
    name: Name
    type: str = "dashboard"
    depends_on: Annotated[list[Name], _OR_NO_ITEMS] = Field(description="Tables, models and semantic models.")
    owner: Annotated[
        OwnerEntry | None,
        BeforeValidator(
            lambda value: {"name": value} if isinstance(value, str) else value,
            json_schema_input_type=OwnerEntry | str | None,
        ),
    ] = None
    url: str | None = None
    meta: Labels = {}
    description: str = ""


class ExposuresFile(Strict):
    """exposures.yml"""

    exposures: Annotated[list[ExposureEntry], _OR_NO_ITEMS] = []
