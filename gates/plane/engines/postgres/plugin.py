"""PostgreSQL's settings and traits."""

from typing import Self

from pydantic import Field

from gates.plane.engines.interface import Bounds
from gates.plane.engines.plugin import EngineSection, Plugin, Provider
from gates.plane.engines.postgres.cluster import INSTALL_HINT, find_binaries
from gates.plane.engines.postgres.providers import ExternalPostgres, ManagedPostgres
from gates.plane.engines.postgres.types import own_type


class PostgresSettings(EngineSection):
    managed: bool = Field(
        default=False, description="Start a private PostgreSQL cluster. The default where there is no dsn."
    )
    dsn: str | None = Field(default=None, repr=False, description="A scratch PostgreSQL server.")

    def settled(self) -> Self:
        if "managed" in self.model_fields_set and self.managed == bool(self.dsn):
            raise ValueError("The postgres engine needs either `managed: true` or `dsn`.")
        return self.model_copy(update={"managed": not self.dsn})


def _provider(settings: PostgresSettings, bounds: Bounds) -> Provider:
    return ManagedPostgres(bounds) if settings.dsn is None else ExternalPostgres(settings.dsn)


PLUGIN = Plugin(
    settings=PostgresSettings,
    provider=_provider,
    own_type=own_type,
    declared_types={"jsonb": "jsonb", "jsonb[]": "jsonb[]", "char": "bpchar"},
    name_bytes=63,
    strict_arithmetic=True,
    adopts_sources=True,
    parser_modules=("sqlglot.dialects.postgres",),
    first_settings={"managed": True},
    is_installed=lambda: find_binaries() is not None,
    install_hint=INSTALL_HINT,
)
