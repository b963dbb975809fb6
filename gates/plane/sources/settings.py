"""A source's part of the plane file."""

import codecs
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from gates.plane.engines.spark.settings import SparkConnection
from gates.plane.engines.trino.settings import TrinoConnection
from gates.plane.section import Section


class CsvSettings(Section):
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


class SourceSettings(Section):
    files: str | None = Field(default=None, description="A folder of Parquet and CSV files, here or in s3://.")
    duckdb: str | None = Field(default=None, description="A DuckDB file.")
    postgres: str | None = Field(default=None, repr=False, description="A connection string.")
    iceberg: dict[str, str | int | bool | dict[str, Any]] | None = Field(
        default=None, repr=False, description="pyiceberg's catalog properties."
    )
    spark: SparkConnection | None = Field(default=None, repr=False, description="A Spark Connect server.")
    trino: TrinoConnection | None = Field(default=None, repr=False, description="A Trino server.")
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
        if self.spark and not self.spark.remote:
            raise ValueError("A spark source needs `remote`.")
        given = {key for key in self.model_fields_set if getattr(self, key) is not None}
        for key in sorted(given - {*_OPTIONS, *_OPTIONS[self.kind]}):
            raise ValueError(f"`{key.removeprefix('stored_')}` does not go with `{self.kind}`.")
        return self


# Each kind of source, and the other keys that it takes.
_OPTIONS = {
    "files": ("csv", "csv_tables"),
    "duckdb": ("stored_schema",),
    "postgres": ("stored_schema",),
    "iceberg": ("namespace",),
    "spark": ("stored_schema",),
    "trino": ("stored_schema",),
}
