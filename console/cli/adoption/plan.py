"""Works out every file of a new project before any is written."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import yaml

from console.cli.adoption.pipeline import Pipeline, adopt
from console.cli.adoption.sources import NewSource
from gates.errors import PlainError
from gates.plane.config import PlaneFile, SourceSettings, load_plane_file
from gates.plane.engines.cluster import INSTALL_HINT, find_binaries
from gates.plane.sampling.drift import misfits, sentence, undeclared
from gates.plane.sources.base import Source
from gates.plane.sources.extract import DataFault
from gates.plane.sources.names import sql_name
from gates.plane.sources.registry import source_for
from gates.plane.sources.types import canonical
from gates.project.model import Column, Model, Project
from gates.project.names import name_of
from gates.project.reader import read_project
from gates.project.tree import read_folder

_PLANE_HEADING = "# Where the data is, and which engines run the SQL. Paths are relative to this file.\n"


@dataclass
class Plan:
    root: Path
    tell: Callable[[str], None]
    files: dict[Path, bytes] = field(default_factory=dict)
    # Files that were there already, and stay as they are.
    kept: list[Path] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # What keeps a table from being read.
    problems: list[str] = field(default_factory=list)

    def make(self, sources: Sequence[NewSource], sql_folders: Sequence[str], dialect: str) -> None:
        settings = self._plane(sources)
        pipelines = [adopt(folder, self.root, set(settings), self.notes.append) for folder in sql_folders]
        made = [relation for pipeline in pipelines for relation in pipeline.assets]
        project = read_project(read_folder(self.root))
        project = replace(project, models={**project.models, **{name_of(r): Model(name_of(r), r, None) for r in made}})
        for schema, source_settings in settings.items():
            with source_for(schema, source_settings, self.root) as source:
                self._catalog(source, project)
        for pipeline in pipelines:
            self._pipeline(pipeline)
        search_path = [name_of((schema,)) for schema in dict.fromkeys([*settings, *(each[0] for each in made)])]
        document = {"version": 1, "dialect": dialect, **({"search_path": search_path} if search_path else {})}
        self._add(Path("redline.yml"), _yaml(document))

    def write(self) -> None:
        for path, content in self.files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            with (self.root / path).open("xb") as file:
                file.write(content)

    def _plane(self, sources: Sequence[NewSource]) -> dict[str, SourceSettings]:
        """A plane file that is there has the last word: it is where a source's settings go."""
        path = self._existing(Path("plane.yml"))
        plane = load_plane_file(self.root / path) if path else PlaneFile()
        new = [source for source in sources if source.name not in plane.sources]
        engines: dict[str, object] = {"duckdb": {}}
        if path:
            self.notes += [f"Add to {path}, under sources: {source.name}: {_inline(source.written)}" for source in new]
        elif find_binaries():
            engines["postgres"] = {"managed": True}
        else:
            self.notes.append(f"There is one engine, so results will not be compared. {INSTALL_HINT}")
        document = {"engines": engines, "sources": {source.name: source.written for source in new}}
        self._add(Path("plane.yml"), _PLANE_HEADING.encode() + _yaml(document))
        return {**plane.sources, **{source.name: source.settings for source in new}}

    def _catalog(self, source: Source, project: Project) -> None:
        if not source.tables():
            raise source.unreachable("it holds no table")
        entries = []
        for stored, name in undeclared(source, project).items():
            self.tell(f"Reading {name}")
            try:
                own = source.columns(stored)
                names = source.typed_names([column.name for column in own])
                columns = [Column(typed, canonical(column.type)) for typed, column in zip(names, own, strict=True)]
                if not columns:
                    raise DataFault("has no column")
                entries.append({"name": name, "columns": {name_of((column.name,)): column.type for column in columns}})
                self.tables.append(name)
                if not source.is_typed(stored):
                    found = misfits(source, stored, columns)
                    self.problems += [sentence(name, fault) for _, fault in found]
            except (DataFault, OSError) as fault:
                self.problems.append(sentence(name, fault))
        if entries:
            paths = (Path("catalog", f"{sql_name(source.schema)}{f'_{n}' * (n > 1)}.yml") for n in count(1))
            free = next(path for path in paths if not self._existing(path) and path not in self.files)
            self._add(free, _yaml({"tables": entries}))

    def _pipeline(self, pipeline: Pipeline) -> None:
        manifest = pipeline.folder / "pipeline.yml"
        assets = [{"name": name_of(relation), "sql": path.as_posix()} for relation, path in pipeline.assets.items()]
        self._add(manifest, _yaml({"assets": assets}))
        if manifest in self.files:
            self.models += map(name_of, pipeline.assets)
            for path, content in pipeline.copies.items():
                self._add(pipeline.folder / path, content)

    def _add(self, path: Path, content: bytes) -> None:
        if existing := self._existing(path):
            self.kept.append(existing)
        elif self.files.setdefault(path, content) != content:
            raise PlainError(f"Two folders of SQL would both become {path.parent}. Rename one.")

    def _existing(self, path: Path) -> Path | None:
        spellings = (path, path.with_suffix(".yaml")) if path.suffix == ".yml" else (path,)
        return next((each for each in spellings if os.path.lexists(self.root / each)), None)


def _yaml(document: object) -> bytes:
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=1000).encode()


def _inline(mapping: object) -> str:
    return yaml.safe_dump(mapping, default_flow_style=True, allow_unicode=True, width=1000).strip()
