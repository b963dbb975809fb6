"""Pipeline assets and views: a declaration in YAML, and the SQL file that it points at."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from gates.profiles import PORTABLE
from gates.project.data_tests import DeclaredTest, declare_tests, key_of
from gates.project.model import Column, Model
from gates.project.names import column_name, name_of, relation_of
from gates.project.place import UNREADABLE as UNREADABLE
from gates.project.place import Place as Place
from gates.project.place import read_sql
from gates.project.schemas import AssetEntry, ColumnEntry, OverlayEntry, OverlayFile, PipelineFile
from gates.project.statement import Statement
from gates.project.tree import Tree
from gates.project.yaml_file import YamlError, load_yaml
from gates.report.finding import Finding


@dataclass(frozen=True, eq=False)
class Declaration:
    """A model without its SQL. Compared by identity: one manifest's content gives the same objects again."""

    model: Model
    declared_at: Place
    folder: str
    sql_path: str
    sql_at: Place
    tests: tuple[DeclaredTest, ...] = ()


def columns_of(entries: Mapping[str, ColumnEntry]) -> tuple[Column, ...]:
    names = {written: column_name(written) for written in entries}
    return tuple(
        Column(name, entries[written].type, entries[written].meta, written if name != written else None)
        for written, name in names.items()
    )


@lru_cache(maxsize=16_384)
def declare_view(file: str, content: bytes, dialect: str = PORTABLE) -> Declaration:
    entry, document = load_yaml(file, content, AssetEntry)
    declaration = _declare(entry, Place(document), posixpath.dirname(file), dialect)
    return replace(declaration, model=replace(declaration.model, kind="view"))


@lru_cache(maxsize=16_384)
def declare_pipeline(
    file: str, content: bytes, overlay: tuple[str, bytes] | None, dialect: str = PORTABLE
) -> tuple[Declaration, ...]:
    """The assets of a manifest, with the keys of an overlay in place of their own."""
    pipeline, document = load_yaml(file, content, PipelineFile)
    folder = posixpath.dirname(file)
    changes = {_name(entry): (entry, place) for entry, place in _overlay_entries(overlay, pipeline)}
    declarations = []
    for index, entry in enumerate(pipeline.assets):
        place = Place(document, ("assets", index))
        if changes and _name(entry) in changes:
            declarations.append(_overlaid(entry, place, folder, dialect, *changes[_name(entry)]))
        else:
            declarations.append(_declare(entry, place, folder, dialect))
    return tuple(declarations)


def with_sql(declaration: Declaration, tree: Tree) -> Model | Finding:
    """The whole model, or why its SQL cannot be got at."""
    name = declaration.model.name
    try:
        return _model(declaration, read_sql(tree, declaration.sql_path, declaration.folder, declaration.sql_at, name))
    except YamlError as error:
        return replace(error.findings[0], model=name)


@lru_cache(maxsize=32_768)
def _model(declaration: Declaration, statement: Statement) -> Model:
    return replace(declaration.model, statement=statement)


def _name(entry: OverlayEntry) -> str:
    return name_of(relation_of(entry.name))


def _declare(
    entry: AssetEntry, place: Place, folder: str, dialect: str, set_at: Mapping[str, Place] | None = None
) -> Declaration:
    """`set_at` has the keys that an overlay sets."""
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
        key=key_of(entry),
    )
    key_at, tests_at = ((set_at or {}).get(key, place) for key in ("key", "tests"))
    tests = declare_tests(entry, relation, folder, key_at, tests_at, dialect)
    return Declaration(model, place, folder, posixpath.join(folder, entry.sql), place, tests)


def _overlaid(
    entry: AssetEntry, place: Place, folder: str, dialect: str, change: OverlayEntry, change_at: Place
) -> Declaration:
    keys = {key: getattr(change, key) for key in change.model_fields_set} | {"sql": change.sql or entry.sql}
    declaration = _declare(entry.model_copy(update=keys), place, folder, dialect, dict.fromkeys(keys, change_at))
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
