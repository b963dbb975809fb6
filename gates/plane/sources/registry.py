"""Every kind of source, by its key in the plane file. Each is imported only when it is used."""

import importlib

from gates.plane.config import PlaneFile
from gates.plane.sources.base import Source

SOURCES = {
    "files": "files:FileSource",
    "duckdb": "duckdb_file:DuckDbSource",
    "postgres": "postgres:PostgresSource",
    "iceberg": "iceberg:IcebergSource",
}


def open_source(plane: PlaneFile, schema: str) -> Source:
    settings = plane.sources[schema]
    module, name = SOURCES[settings.kind].split(":")
    kind: type[Source] = getattr(importlib.import_module(f"gates.plane.sources.{module}"), name)
    return kind(schema, settings, plane.folder)
