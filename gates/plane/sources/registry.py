"""Every kind of source, by its key in the plane file. Each is imported only when it is used."""

import importlib
from pathlib import Path

from gates.plane.config import PlaneFile
from gates.plane.section import expand
from gates.plane.sources.base import Source
from gates.plane.sources.names import Names
from gates.plane.sources.settings import SourceSettings
from gates.project.model import Relation

SOURCES = {
    "files": "files:FileSource",
    "duckdb": "duckdb_file:DuckDbSource",
    "postgres": "postgres:PostgresSource",
    "iceberg": "iceberg:IcebergSource",
    "spark": "cluster:ClusterSource",
    "trino": "cluster:ClusterSource",
}


def schema_of(plane: PlaneFile, relation: Relation) -> str | None:
    """The key of the source that holds a table: `database.schema`, or else the schema alone."""
    schemas = list(plane.sources)
    names = Names(schemas)
    found = (at for start in range(len(relation) - 1) for at in names.find(".".join(relation[start:-1])))
    return next((schemas[at] for at in found), None)


def open_source(plane: PlaneFile, schema: str) -> Source:
    return source_for(schema, plane.sources[schema], plane.folder)


def source_for(schema: str, settings: SourceSettings, folder: Path) -> Source:
    return source_class(settings)(schema, settings, folder)


def source_class(settings: SourceSettings) -> type[Source]:
    in_a_bucket = expand(settings.files or "").startswith("s3://")
    module, name = ("s3:S3Source" if in_a_bucket else SOURCES[settings.kind]).split(":")
    kind: type[Source] = getattr(importlib.import_module(f"gates.plane.sources.{module}"), name)
    return kind
