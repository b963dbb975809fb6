"""A tree of files to a `Project`. It never raises for what the files hold: faults are listed as unreadable."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache

from gates.profiles import PORTABLE, portable_for
from gates.project.assets import UNREADABLE, Declaration, Place, columns_of, declare_pipeline, declare_view, with_sql
from gates.project.data_tests import DeclaredTest, declare_tests, key_of
from gates.project.layout import POLICY_STEMS, at_root, layout_of
from gates.project.model import DataTest, DbtSettings, Exposure, Model, PolicyFile, Project, Settings, Table
from gates.project.names import column_name, name_of, relation_of
from gates.project.schemas import CatalogFile, ExposuresFile, SettingsFile
from gates.project.semantic import read_semantic_model
from gates.project.tree import Tree
from gates.project.yaml_file import YamlError, load_yaml
from gates.report.finding import Finding

MAX_MODELS = 20_000


def read_project(tree: Tree, environment: str = "prod") -> Project:
    """The project as `environment` has it, its overlays in force."""
    return _Reader(tree).read(environment)


def read_settings(tree: Tree) -> Settings | None:
    """None where there is no `redline.yml`. Raises `YamlError`."""
    found = one_file(tree, at_root(tree, "redline"))
    if found is None:
        return None
    entry, _ = load_yaml(*found, SettingsFile)
    return Settings(
        portable_for(entry.engines) if entry.engines and entry.dialect == PORTABLE else entry.dialect,
        tuple(map(column_name, entry.search_path)),
        tuple(".".join(relation_of(function)).lower() for function in entry.functions),
        DbtSettings(entry.dbt.project_dir, entry.dbt.target_dir) if entry.dbt else None,
        tuple(entry.ignore),
    )


def one_file(tree: Tree, paths: Sequence[str]) -> tuple[str, bytes] | None:
    """The path and content of a file that may go by several names, but only one at a time."""
    if len(paths) > 1:
        raise YamlError(file_fault(paths[1], f"Both {paths[0]} and {paths[1]} exist.", "Keep one of them."))
    return (paths[0], _content(tree, paths[0])) if paths else None


def file_fault(file: str, message: str, instead: str | None = None) -> Finding:
    return Finding(file, 1, 1, UNREADABLE, file, message, instead)


def _content(tree: Tree, path: str) -> bytes:
    content = tree.read(path)
    if content is None:
        raise YamlError(file_fault(path, "This link leads to no file of the project.", "Commit the file itself."))
    return content


@lru_cache(maxsize=4096)
def _read_catalog(file: str, content: bytes, dialect: str) -> tuple[tuple[Table, Place, tuple[DeclaredTest, ...]], ...]:
    catalog, document = load_yaml(file, content, CatalogFile)
    tables = []
    for index, entry in enumerate(catalog.tables):
        relation = relation_of(entry.name)
        table = Table(name_of(relation), relation, columns_of(entry.columns), file, entry.meta, entry.description)
        place = Place(document, ("tables", index))
        tests = declare_tests(entry, relation, posixpath.dirname(file), place, place, dialect)
        tables.append((replace(table, key=key_of(entry)), place, tests))
    return tuple(tables)


class _Reader:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._settings = Settings()
        self._policy: PolicyFile | None = None
        self._tables: dict[str, Table] = {}
        self._models: dict[str, Model] = {}
        self._exposures: dict[str, Exposure] = {}
        self._tests: dict[str, DataTest] = {}
        self._declared_in: dict[str, str] = {}
        self._faults: list[Finding] = []

    def read(self, environment: str) -> Project:
        tree, layout = self._tree, layout_of(self._tree)
        for link in layout.linked_folders:
            self._faults.append(file_fault(link, "A link stands in for a folder.", "Commit the folder itself."))
        with self._noting_faults():
            self._settings = read_settings(tree) or Settings()
        dialect = self._settings.dialect
        with self._noting_faults():
            found = (one_file(tree, at_root(tree, stem)) for stem in POLICY_STEMS)
            self._policy = next((PolicyFile(*policy) for policy in found if policy), None)
        for file in layout.catalogs:
            with self._noting_faults():
                for table, place, tests in _read_catalog(file, _content(tree, file), dialect):
                    if self._claim(table.name, place):
                        self._tables[table.name] = table
                        self._add_tests(tests)
        for folder, files in layout.pipelines.items():
            with self._noting_faults():
                overlay = one_file(tree, layout.overlays.get((folder, environment), ()))
                if manifest := one_file(tree, files):
                    self._add_declared(*declare_pipeline(*manifest, overlay, dialect))
        for (folder, _), files in layout.overlays.items():
            if folder not in layout.pipelines:
                self._faults.append(file_fault(files[0], f"This overlay has no pipeline.yml in {folder}/."))
        for file in layout.views:
            with self._noting_faults():
                self._add_declared(declare_view(file, _content(tree, file), dialect))
        for file in layout.semantic:
            with self._noting_faults():
                self._add_semantic(*read_semantic_model(file, _content(tree, file), dialect))
        with self._noting_faults():
            if exposures := one_file(tree, at_root(tree, "exposures")):
                self._add_exposures(*exposures)
        declared = self._tables, self._models, self._exposures
        return Project(self._settings, *declared, (), self._policy, tuple(self._faults), self._tests)

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except YamlError as error:
            self._faults.extend(error.findings)

    def _claim(self, name: str, place: Place) -> bool:
        if name in self._declared_in:
            self._faults.append(place.finding("name", f"{name} is already declared in {self._declared_in[name]}."))
            return False
        if len(self._models) >= MAX_MODELS:
            raise YamlError(place.finding("name", f"The project has more than the limit of {MAX_MODELS:,} models."))
        self._declared_in[name] = place.document.file
        return True

    def _add_declared(self, *declarations: Declaration) -> None:
        for declaration in declarations:
            if not self._claim(declaration.model.name, declaration.declared_at):
                continue
            model = with_sql(declaration, self._tree)
            if isinstance(model, Finding):
                self._faults.append(model)
                model = declaration.model
            self._models[model.name] = model
            self._add_tests(declaration.tests)

    def _add_tests(self, tests: Sequence[DeclaredTest]) -> None:
        for declared in tests:
            test = declared.read(self._tree)
            if isinstance(test, Finding):
                self._faults.append(test)
            else:
                self._tests[test.name] = test

    def _add_semantic(self, model: Model, place: Place) -> None:
        if self._claim(model.name, place):
            self._models[model.name] = replace(model, table=self._resolved(model.table or ""))

    def _add_exposures(self, file: str, content: bytes) -> None:
        exposures, document = load_yaml(file, content, ExposuresFile)
        for index, entry in enumerate(exposures.exposures):
            if entry.name in self._exposures:
                place = Place(document, ("exposures", index))
                raise YamlError(place.finding("name", f"The exposure {entry.name} is declared twice."))
            owner = entry.owner.name or entry.owner.email if entry.owner else None
            depends_on = tuple(map(self._resolved, entry.depends_on))
            self._exposures[entry.name] = Exposure(
                entry.name, entry.type, depends_on, owner, entry.url, entry.meta, file
            )

    def _resolved(self, written: str) -> str:
        """The declared name that `written` stands for, through folding and the search path; else as it is."""
        if written not in self._declared_in:
            with suppress(ValueError):
                relation = relation_of(written)
                schemas = self._settings.search_path if len(relation) == 1 else ()
                names = [name_of(relation), *(name_of((schema, *relation)) for schema in schemas)]
                return next((name for name in names if name in self._declared_in), names[0])
        return written
