"""DuckDB's settings and traits."""

from typing import Self

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from gates.plane.engines.duckdb.types import own_type
from gates.plane.engines.plugin import EngineSection, Plugin, Provider


class DuckDBSettings(EngineSection):
    # A server's keys. A plane file may have them here as long as they ask for no server.
    managed: SkipJsonSchema[bool] = False
    dsn: SkipJsonSchema[str | None] = Field(default=None, repr=False)

    def settled(self) -> Self:
        if self.managed or self.dsn:
            raise ValueError("The duckdb engine takes neither `managed` nor `dsn`.")
        return self


class EmbeddedDuckDB(Provider):
    implementation = "gates.plane.engines.duckdb.engine:DuckDB"
    is_forked = True
    has_twins = True

    def version(self) -> str | None:
        from importlib.metadata import version

        return version("duckdb")


PLUGIN = Plugin(
    settings=DuckDBSettings,
    provider=lambda settings, bounds: EmbeddedDuckDB(),
    own_type=own_type,
    runs_the_search=True,
    parser_modules=("sqlglot.dialects.duckdb",),
)
