"""What the plane knows of an engine outside its sandbox. Reading it imports none of the engine's libraries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from gates.plane.engines.interface import Bounds
from gates.plane.section import Section


class EngineSection(Section):
    """An engine's keys in the plane file."""

    setup: Path | None = Field(default=None, description="A SQL file that defines the project's own functions.")

    def settled(self) -> Self:
        """With the defaults that follow from other keys. Raises `ValueError` for keys that do not go together."""
        return self


class Provider:
    """Safe to share between threads."""

    # The class that implements `interface.Engine`, as `module:name`.
    implementation: str
    # Whether a database of a run would outlive this process.
    is_external = False
    # It is costly to keep, so it starts with the first run that needs it.
    is_lazy = False
    # Its sandbox may be a fork: its library survives one, and needs neither NumPy nor pandas.
    is_forked = False
    # A run may hold a second session, for the old SQL. It takes nothing from other runs, and adopts no source.
    has_twins = False

    def version(self) -> str | None:
        """None while it cannot be reached."""
        raise NotImplementedError

    def address(self) -> str:
        """Where its server is, which this starts if need be."""
        return ""

    def variables(self) -> Mapping[str, str]:
        """What its client needs beside the address. A sandbox inherits no environment."""
        return {}

    def restart(self, address: str) -> bool:
        """After a query passed its time there. True if the server was stopped, since the query might not be."""
        return False

    def close(self) -> None:
        pass


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """The engine's name is that of its package."""

    settings: type[EngineSection]
    # Takes an instance of `settings`.
    provider: Callable[[Any, Bounds], Provider]
    # Its name for a type in the common spelling.
    own_type: Callable[[str], str]
    # Its names for declared types that the common spelling does not tell from their kin.
    declared_types: Mapping[str, str] = field(default_factory=dict)
    # It cuts a longer name without a word.
    name_bytes: int | None = None
    # `1 / 0` and `ln(0)` are errors.
    strict_arithmetic: bool = False
    # The search for rows runs on its library, so that what the search refuses, it refuses.
    runs_the_search: bool = False
    # It can take over the locale, types and collations of a source of its own kind.
    adopts_sources: bool = False
    # It may be shared, and far away. So it is left out of plane files until asked for, and runs no search or count.
    is_cluster: bool = False
    # Modules that parsing its dialect imports, for a sandbox to load while it waits.
    parser_modules: tuple[str, ...] = ()
    # Its keys in a plane file that `rl init` writes.
    first_settings: Mapping[str, object] = field(default_factory=dict)
    # Whether this machine has what it needs to start it, and if not, what to do.
    is_installed: Callable[[], bool] = lambda: True
    install_hint: str = ""
