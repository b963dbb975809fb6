"""The plane file: the operator's engines, sources and limits."""

import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, PrivateAttr, SerializeAsAny, create_model, field_validator

from gates.errors import PlainError
from gates.plane.engines.plugin import EngineSection
from gates.plane.engines.registry import plugins
from gates.plane.section import MAY_BE_BARE, Section, expand
from gates.plane.sources.settings import SourceSettings
from gates.project.yaml_file import YamlError, load_yaml

_PASSWORD = re.compile(r'(?<=:)[^:/@"\s]+(?=@)|(?<=password=)[^\s&"]+|(?<=;token=)[^\s;"]+')
# Secrets under keys of their own, as in an Iceberg catalog's `auth`, in the settings as JSON.
_AUTH_SECRET = re.compile(r'(?:(?<="password":)|(?<="client_secret":)|(?<="token":))(?:"(?:[^"\\]|\\.)*"|\d+)')
# Well below what a slow machine reads, so that a search ends by its work and not by its time.
_ROWS_A_SECOND = 2_000_000
_LONGEST = 86_400


class SampleSettings(Section):
    rows: int = Field(default=10_000, ge=1, le=10_000_000, description="The most rows to take from a table.")
    seconds: float = Field(
        default=180,
        ge=0,
        description="Processor time for the search for rows that suit the SQL. Past it, the dry run could not run. "
        "0 turns the search off.",
    )
    scan_rows: int = Field(
        default=16_000_000, ge=1, description="The most rows to copy and choose from, of a table that is not Parquet."
    )
    work: int | None = Field(
        default=None,
        ge=0,
        description="How many rows the search may read. Past it, ordinary rows stand in, and the report says so. "
        "The default is 2,000,000 for each of `seconds`.",
    )

    @property
    def search_work(self) -> int:
        if self.seconds == 0:
            return 0
        return int(_ROWS_A_SECOND * min(max(1, self.seconds), _LONGEST)) if self.work is None else self.work


class WholeSettings(Section):
    rows: int = Field(
        default=1_000_000,
        ge=0,
        description="Where a change's inputs have at most so many rows in all, its tests and counts use all of them. "
        "0 turns that off.",
    )


class Limits(Section):
    model_seconds: float = Field(default=30, gt=0)
    run_seconds: float = Field(default=1800, gt=0)
    memory_mb: int = Field(default=2048, ge=64)
    output_rows: int = Field(default=5_000_000, ge=1)
    output_mb: int = Field(default=256, ge=1)


_SECTIONS: dict[str, Any] = {name: (Annotated[each.settings, MAY_BE_BARE], None) for name, each in plugins().items()}
_EngineSections = create_model("Engines", __base__=Section, **_SECTIONS)


def _each_by_its_own_schema(engines: object) -> object:
    """It keeps their order, and leaves a name that is no engine's to be refused."""
    if not isinstance(engines, dict):
        return engines
    sections = {}
    for name, keys in engines.items():
        if name not in _SECTIONS:
            return {name: keys}
        written = keys.model_dump(exclude_unset=True) if isinstance(keys, BaseModel) else keys
        sections[name] = getattr(_EngineSections.model_validate({name: written}), name)
    return sections


if TYPE_CHECKING:
    _EngineName = str
else:
    _EngineName = Literal[tuple(_SECTIONS)]
_Engines = Annotated[
    dict[_EngineName, SerializeAsAny[EngineSection]],
    BeforeValidator(_each_by_its_own_schema, json_schema_input_type=_EngineSections),
]


class PlaneFile(Section):
    # In routing order.
    engines: Annotated[_Engines, MAY_BE_BARE] = {}
    # By schema.
    sources: Annotated[dict[str, SourceSettings], MAY_BE_BARE] = {}
    sample: Annotated[SampleSettings, MAY_BE_BARE] = Field(default_factory=SampleSettings)
    limits: Annotated[Limits, MAY_BE_BARE] = Field(default_factory=Limits)
    whole: Annotated[WholeSettings, MAY_BE_BARE] = Field(default_factory=WholeSettings)

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @property
    def folder(self) -> Path:
        """What its paths are relative to."""
        return self._folder

    @property
    def digest(self) -> str:
        """Moves when a setting does. It leaves out connection strings' passwords, which could be guessed from it."""
        settings = _PASSWORD.sub("", _AUTH_SECRET.sub("", self.model_dump_json()))
        return hashlib.sha256(f"{self._folder}\n{settings}".encode(errors="surrogateescape")).hexdigest()

    def setup_digest(self) -> str:
        """Of the engines' `setup` files as they are now. Each run reads them afresh."""
        marks = []
        for path in filter(None, (engine.setup for engine in self.engines.values())):
            try:
                marks.append(hashlib.sha256(path.read_bytes()).hexdigest())
            except OSError:
                marks.append("unreadable")
        return "".join(marks)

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
    def _settle_each(cls, engines: dict[str, EngineSection]) -> dict[str, EngineSection]:
        return engines | {name: engines[name].settled() for name in plugins() if name in engines}


def load_plane_file(path: Path) -> PlaneFile:
    try:
        plane, _ = load_yaml(str(path), path.read_bytes(), PlaneFile)
    except OSError as error:
        raise PlainError(f"The plane file {path} cannot be read: {error.strerror}.") from None
    except YamlError as error:
        raise PlainError(str(error)) from None  # its findings quote the file, which may hold a password
    return plane.located_in(path.absolute().parent)
