"""Pipeline assets and views: a declaration in YAML, and the SQL file that it points at."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from gates.errors import PlainError
from gates.project.model import Column, Model
from gates.project.names import column_name, name_of, relation_of
from gates.project.schemas import AssetEntry, ColumnEntry, OverlayEntry, OverlayFile, PipelineFile
from gates.project.statement import Statement
from gates.project.text import decode
from gates.project.tree import MAX_FILE_BYTES, Tree
from gates.project.yaml_file import KeyPath, YamlError, YamlFile, load_yaml
from gates.report.finding import Finding

UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Place:
    """An entry of a YAML file."""

    document: YamlFile
    path: KeyPath = ()

    def finding(self, key: str, message: str, instead: str | None = None, model: str | None = None) -> Finding:
        return self.document.finding((*self.path, key), message, instead, rule=UNREADABLE, model=model)


@dataclass(frozen=True, eq=False)
class Declaration:
    """A model without its SQL. Compared by identity: one manifest's content gives the same objects again."""

    model: Model
    declared_at: Place
    folder: str
    sql_path: str
    sql_at: Place


def columns_of(entries: Mapping[str, ColumnEntry]) -> tuple[Column, ...]:
    names = {written: column_name(written) for written in entries}
    return tuple(
        Column(name, entries[written].type, entries[written].meta, written if name != written else None)
        for written, name in names.items()
    )


@lru_cache(maxsize=16_384)
def declare_view(file: str, content: bytes) -> Declaration:
    entry, document = load_yaml(file, content, AssetEntry)
    declaration = _declare(entry, Place(document), posixpath.dirname(file))
    return replace(declaration, model=replace(declaration.model, kind="view"))


@lru_cache(maxsize=16_384)
def declare_pipeline(file: str, content: bytes, overlay: tuple[str, bytes] | None) -> tuple[Declaration, ...]:
    """The assets of a manifest, with the keys of an overlay in place of their own."""
    pipeline, document = load_yaml(file, content, PipelineFile)
    folder = posixpath.dirname(file)
    changes = {_name(entry): (entry, place) for entry, place in _overlay_entries(overlay, pipeline)}
    declarations = []
    for index, entry in enumerate(pipeline.assets):
        place = Place(document, ("assets", index))
        if changes and _name(entry) in changes:
            declarations.append(_overlaid(entry, place, folder, *changes[_name(entry)]))
        else:
            declarations.append(_declare(entry, place, folder))
    return tuple(declarations)


def with_sql(declaration: Declaration, tree: Tree) -> Model | Finding:
    """The whole model, or why its SQL cannot be got at."""
    real = tree.resolve(declaration.sql_path)
    if real is None or not real.startswith(declaration.folder + "/"):
        problem, instead = f"leads outside {declaration.folder}/", "Keep the SQL file in or below that folder."
    elif (content := tree.files.get(real)) is None:
        problem, instead = "points at no file", f"Commit {real}, or correct the path."
    else:
        try:
            return _model(declaration, real, content)
        except PlainError as error:
            return Finding(real, 1, 1, UNREADABLE, real, str(error), model=declaration.model.name)
    name = declaration.model.name
    return declaration.sql_at.finding("sql", f"The `sql` of {name} {problem}.", instead, name)


@lru_cache(maxsize=32_768)
def _model(declaration: Declaration, file: str, content: bytes) -> Model:
    return replace(declaration.model, statement=Statement(decode(content, MAX_FILE_BYTES), file))


def _name(entry: OverlayEntry) -> str:
    return name_of(relation_of(entry.name))


def _declare(entry: AssetEntry, place: Place, folder: str) -> Declaration:
    relation = relation_of(entry.name)
    columns = columns_of(entry.columns) if entry.columns else None
    model = Model(
        name_of(relation),
        relation,
        None,
        columns=columns,
        column_meta={column.name: column.meta for column in columns or () if column.meta},
        engines=tuple(entry.engines) if entry.engines else None,
        meta=entry.meta,
        config=entry.config,
        description=entry.description,
        manifest=place.document.file,
    )
    return Declaration(model, place, folder, posixpath.join(folder, entry.sql), place)


def _overlaid(entry: AssetEntry, place: Place, folder: str, change: OverlayEntry, change_at: Place) -> Declaration:
    keys = {key: getattr(change, key) for key in change.model_fields_set} | {"sql": change.sql or entry.sql}
    declaration = _declare(entry.model_copy(update=keys), place, folder)
    model = replace(declaration.model, overlay=change_at.document.file)
    return replace(declaration, model=model, sql_at=change_at if change.sql else place)


def _overlay_entries(overlay: tuple[str, bytes] | None, pipeline: PipelineFile) -> Iterator[tuple[OverlayEntry, Place]]:
    if overlay is None:
        return
    changes, document = load_yaml(*overlay, OverlayFile)
    left = {_name(entry) for entry in pipeline.assets}
    for index, entry in enumerate(changes.assets):
        place = Place(document, ("assets", index))
        if _name(entry) not in left:
            problem = f"The overlay names {_name(entry)} twice, or its pipeline has no such asset."
            raise YamlError(place.finding("name", problem))
        left.remove(_name(entry))
        yield entry, place
