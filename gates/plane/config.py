"""The plane file: the operator's engines, sources and limits."""

import codecs
import hashlib
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, PrivateAttr, field_validator, model_validator

from gates.errors import PlainError
from gates.project.yaml_file import Strict, YamlError, load_yaml

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_PASSWORD = re.compile(r'(?<=:)[^:/@"\s]+(?=@)|(?<=password=)[^\s&"]+')
# `duckdb:` with nothing after it is as good as `duckdb: {}`.
_MAY_BE_BARE = BeforeValidator(lambda value: {} if value is None else value)


def expand(text: str) -> str:
    """Put in each `${VAR}`. The result may be a secret: messages quote the text as written, if at all."""

    def value(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise PlainError(f"The plane file needs the environment variable {match[1]}, which is not set.")
        return os.environ[match[1]]

    return _VARIABLE.sub(value, text)


class _Section(Strict):
    model_config = ConfigDict(hide_input_in_errors=True)


class EngineSettings(_Section):
    managed: bool = Field(
        default=False, description="Start a private PostgreSQL cluster. The default where there is no dsn."
    )
    dsn: str | None = Field(default=None, repr=False, description="A scratch PostgreSQL server.")
    setup: Path | None = Field(default=None, description="A SQL file that defines the project's own functions.")


class CsvSettings(_Section):
    """How to read what a file leaves ambiguous."""

    encoding: str | None = None
    delimiter: str | None = Field(default=None, min_length=1, max_length=1)
    header_line: int | None = Field(default=None, ge=1, description="The line that holds the column names.")
    skip_after_header: int | None = Field(
        default=None, ge=0, description="Rows below the header that are not data, such as units."
    )
    footer_rows: int | None = Field(default=None, ge=0, le=1000, description="Rows at the end that are not data.")
    short_rows: bool = Field(default=False, description="Rows may leave out their last cells, which are then NULL.")
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first", "excel"] | None = None
    date_format: str | None = Field(default=None, description="A strptime format, such as %d/%m/%y.")
    nulls: tuple[str, ...] | None = Field(default=None, description="Words that stand for NULL in every column.")

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError("This is not a known encoding.") from None


class SourceSettings(_Section):
    files: str | None = Field(default=None, description="A folder of Parquet and CSV files.")
    duckdb: str | None = Field(default=None, description="A DuckDB file.")
    postgres: str | None = Field(default=None, repr=False, description="A connection string.")
    iceberg: dict[str, str | int | bool] | None = Field(
        default=None, repr=False, description="pyiceberg's catalog properties."
    )
    stored_schema: str | None = Field(default=None, alias="schema", description="The schema's name in the database.")
    namespace: str | None = Field(default=None, description="The Iceberg namespace.")
    csv: CsvSettings | None = None
    csv_tables: dict[str, CsvSettings] = Field(default={}, description="What differs from `csv`, by table.")

    @property
    def kind(self) -> str:
        return next(kind for kind in _OPTIONS if getattr(self, kind) is not None)

    def csv_for(self, table: str) -> CsvSettings:
        own = self.csv_tables.get(table)
        return (self.csv or CsvSettings()).model_copy(update=own.model_dump(exclude_unset=True) if own else {})

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _OPTIONS) != 1:
            raise ValueError(f"A source needs exactly one of {', '.join(_OPTIONS)}.")
        for key in sorted(self.model_fields_set - {*_OPTIONS, *_OPTIONS[self.kind]}):
            raise ValueError(f"`{key.removeprefix('stored_')}` does not go with `{self.kind}`.")
        return self


# Each kind of source, and the other keys that it takes.
_OPTIONS = {
    "files": ("csv", "csv_tables"),
    "duckdb": ("stored_schema",),
    "postgres": ("stored_schema",),
    "iceberg": ("namespace",),
}


class SampleSettings(_Section):
    rows: int = Field(default=10_000, ge=1, le=10_000_000, description="The most rows to take from a table.")
    seconds: float = Field(
        default=60, ge=0, description="Time for finding rows that suit the SQL. Then the sample is plain."
    )
    scan_rows: int = Field(
        default=16_000_000, ge=1, description="The most rows to copy and choose from, of a table that is not Parquet."
    )


class Limits(_Section):
    model_seconds: float = Field(default=30, gt=0)
    run_seconds: float = Field(default=1800, gt=0)
    memory_mb: int = Field(default=2048, ge=64)
    output_rows: int = Field(default=5_000_000, ge=1)
    output_mb: int = Field(default=256, ge=1)


class PlaneFile(_Section):
    # In routing order.
    engines: Annotated[dict[Literal["duckdb", "postgres"], Annotated[EngineSettings, _MAY_BE_BARE]], _MAY_BE_BARE] = {}
    # By schema.
    sources: Annotated[dict[str, SourceSettings], _MAY_BE_BARE] = {}
    sample: Annotated[SampleSettings, _MAY_BE_BARE] = Field(default_factory=SampleSettings)
    limits: Annotated[Limits, _MAY_BE_BARE] = Field(default_factory=Limits)

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @property
    def folder(self) -> Path:
        """What its paths are relative to."""
        return self._folder

    @property
    def digest(self) -> str:
        """Moves when a setting does. It leaves out connection strings' passwords, which could be guessed from it."""
        settings = _PASSWORD.sub("", self.model_dump_json())
        return hashlib.sha256(f"{self._folder}\n{settings}".encode(errors="surrogateescape")).hexdigest()

    def located_in(self, folder: Path) -> Self:
        engines = {
            name: engine.model_copy(update={"setup": engine.setup and folder / expand(str(engine.setup))})
            for name, engine in self.engines.items()
        }
        located = self.model_copy(update={"engines": engines})
        located._folder = folder
        return located

    @field_validator("engines")
    @classmethod
    def _say_where_each_runs(cls, engines: dict[str, EngineSettings]) -> dict[str, Any]:
        duckdb, postgres = engines.get("duckdb"), engines.get("postgres")
        if duckdb and (duckdb.managed or duckdb.dsn):
            raise ValueError("The duckdb engine takes neither `managed` nor `dsn`.")
        if postgres and "managed" in postgres.model_fields_set and postgres.managed == bool(postgres.dsn):
            raise ValueError("The postgres engine needs either `managed: true` or `dsn`.")
        if postgres:
            return engines | {"postgres": postgres.model_copy(update={"managed": not postgres.dsn})}
        return engines


def load_plane_file(path: Path) -> PlaneFile:
    try:
        plane, _ = load_yaml(str(path), path.read_bytes(), PlaneFile)
    except OSError as error:
        raise PlainError(f"The plane file {path} cannot be read: {error.strerror}.") from None
    except YamlError as error:
        raise PlainError(str(error)) from None  # its findings quote the file, which may hold a password
    return plane.located_in(path.absolute().parent)
