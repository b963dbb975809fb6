"""SQLite's settings and traits."""

from gates.plane.engines.sqlite.types import own_type
from pydantic import Field

from gates.plane.engines.plugin import EngineSection, Plugin, Provider


class SQLiteSettings(EngineSection):
    cache_pages: int = Field(default=2000, ge=1)


class EmbeddedSQLite(Provider):
    implementation = "gates.plane.engines.sqlite.engine:SQLite"

    def __init__(self, settings, bounds):
        self._settings = settings

    def version(self):
        import sqlite3

        return sqlite3.sqlite_version

    def variables(self):
        return {"cache_pages": str(self._settings.cache_pages)}


PLUGIN = Plugin(settings=SQLiteSettings, provider=EmbeddedSQLite, own_type=own_type)
