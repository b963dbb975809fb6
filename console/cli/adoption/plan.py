"""Works out every file of a new project before any is written."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import yaml

from console.cli.adoption.dbt_plane import cluster_login, plane_sources
from console.cli.adoption.dbt_profile import find_target
from console.cli.adoption.dbt_project import DbtProject
from console.cli.adoption.pipeline import Pipeline, adopt
from console.cli.adoption.sources import NewSource
from gates.errors import PlainError
from gates.plane.config import PlaneFile, load_plane_file
from gates.plane.engines.registry import engine_label, plugins
from gates.plane.sampling.drift import misfits, sentence, undeclared
from gates.plane.sources.base import Source
from gates.plane.sources.extract import DataFault
from gates.plane.sources.names import sql_name
from gates.plane.sources.registry import source_for
from gates.plane.sources.settings import SourceSettings
from gates.plane.sources.types import canonical
from gates.profiles import PORTABLE, profile_of
from gates.project.model import Column, Model, Project
from gates.project.names import name_of
from gates.project.reader import read_project
from gates.project.tree import read_folder

_PLANE_HEADING = "# Where the data is, and which engines run the SQL. Paths are relative to this file.\n"
_NO_PROFILE = (
    "No profiles.yml here or in ~/.dbt has the project's profile, so there is no plane.yml, and no SQL will be run on "
    "data. To add one, run `rl init --profiles-dir FOLDER`."
)
_NO_ENGINE = (
    "Redline has no engine for {warehouse}, so there is no plane.yml, and no SQL will be run on data. "
    "Dialect, Catalog, impact and the policy still work."
)
_NO_LOGIN = (
    "The profile does not say how a plane can reach {cluster}, so there is no plane.yml, and no SQL will be run on "
    "data. To write one, see Spark and Trino in the manual."
)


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

    def make(self, sources: Sequence[NewSource], sql_folders: Sequence[str], dialect: str | None) -> None:
        """With no dialect given, a database whose engine alone has its types is read in its own."""
        path = self._existing(Path("plane.yml"))
        plane = load_plane_file(self.root / path) if path else PlaneFile()
        known = (*plane.sources.values(), *(source.settings for source in sources))
        kinds = {each.kind for each in known}
        own = (name for name, plugin in plugins().items() if plugin.adopts_sources and name in kinds)
        dialect = dialect or next(own, PORTABLE)
        settings = self._plane(sources, path, plane, dialect)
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

    def make_for_dbt(self, profiles_dir: Path | None, target: str | None) -> None:
        """dbt's artifacts take the place of a catalog."""
        project = DbtProject(self.root)
        self._add(Path("redline.yml"), _yaml({"version": 1, "dbt": project.settings}))
        if existing := self._existing(Path("plane.yml")):
            self.kept.append(existing)
            return
        chosen = find_target(self.root, project.profile, profiles_dir, target)
        if chosen is None:
            self.notes.append(_NO_PROFILE)
        elif not (runs_on := profile_of(chosen.adapter).runs_on):
            self.notes.append(_NO_ENGINE.format(warehouse=profile_of(chosen.adapter).label))
        elif plugins()[runs_on[0]].is_cluster and not cluster_login(chosen, lambda _: None):
            self.notes.append(_NO_LOGIN.format(cluster=engine_label(runs_on[0])))
        else:
            self.notes.append(f"plane.yml reads the data of the dbt target {chosen.name}, from {chosen.file}.")
            sources = plane_sources(chosen, project.source_schemas(chosen, self.notes.append), self.notes.append)
            engines = {name: dict(plugins()[name].first_settings) for name in runs_on}
            if login := cluster_login(chosen, lambda _: None):
                engines[runs_on[0]] |= login
                self.notes.append("Set the engine's `catalog` in plane.yml to one in which it may make scratch tables.")
            self.problems += [plugins()[name].install_hint for name in runs_on if not plugins()[name].is_installed()]
            self._add(Path("plane.yml"), _PLANE_HEADING.encode() + _yaml({"engines": engines, "sources": sources}))
            for name, written in sources.items():
                self._try_source(name, SourceSettings.model_validate(written))

    def _try_source(self, name: str, settings: SourceSettings) -> None:
        self.tell(f"Reading {name}")
        try:
            with source_for(name, settings, self.root) as source:
                source.tables()
        except PlainError as error:
            self.problems += [str(error)] * (str(error) not in self.problems)

    def write(self) -> None:
        for path, content in self.files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            with (self.root / path).open("xb") as file:
                file.write(content)

    def _plane(
        self, sources: Sequence[NewSource], path: Path | None, plane: PlaneFile, dialect: str
    ) -> dict[str, SourceSettings]:
        """A plane file that is there has the last word: it is where a source's settings go."""
        new = [source for source in sources if source.name not in plane.sources]
        if path:
            self.notes += [f"Add to {path}, under sources: {source.name}: {_inline(source.written)}" for source in new]
        document = {
            "engines": {} if path else self._engines(dialect),
            "sources": {source.name: source.written for source in new},
        }
        self._add(Path("plane.yml"), _PLANE_HEADING.encode() + _yaml(document))
        return {**plane.sources, **{source.name: source.settings for source in new}}

    def _engines(self, dialect: str) -> dict[str, object]:
        """The portable ones that this machine has, and the dialect's own whether it has it or not."""
        portable, own = profile_of(PORTABLE).runs_on, () if dialect == PORTABLE else profile_of(dialect).runs_on
        wanted = {name: plugin for name, plugin in plugins().items() if name in (*portable, *own)}
        missing = [name for name, plugin in wanted.items() if not plugin.is_installed()]
        listed = [name for name in wanted if name in own or name not in missing]
        if needed := [name for name in missing if name in own]:
            label, hint = engine_label(needed[0]), wanted[needed[0]].install_hint
            self.notes.append(f"The dialect is {dialect}, so no SQL can be run until {label} is here. {hint}")
        elif len(listed) == 1:
            hints = (wanted[name].install_hint for name in missing)
            self.notes.append(" ".join(("There is one engine, so results will not be compared.", *hints)))
        return {name: dict(wanted[name].first_settings) for name in listed}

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
                written = {column.name: name_of((typed,)) for typed, column in zip(names, own, strict=True)}
                # The role may be barred from one of the key's columns.
                key = [written.get(each) for each in source.primary_key(stored)]
                entry = {"name": name, **({"key": key} if key and all(key) else {})}
                entries.append({**entry, "columns": {name_of((column.name,)): column.type for column in columns}})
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
