"""What a change adds, changes and removes."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from gates.project.model import Exposure, Model, Project, Table
from gates.report.document import Item, Resource

Declared = Model | Table | Exposure


def resource_of(declared: Declared) -> Resource:
    if isinstance(declared, Exposure):
        return Resource(declared.name, "exposure", declared.file)
    if isinstance(declared, Table):
        return Resource(declared.name, "table", declared.file, owners=_owners(declared))
    statement = declared.statement
    file, digest = (statement.file, statement.digest) if statement else (declared.manifest, "")
    return Resource(declared.name, declared.kind, file, digest, _owners(declared), declared.engines)


def resources_of(project: Project) -> tuple[Resource, ...]:
    declared: list[Declared] = [*project.models.values(), *project.tables.values(), *project.exposures.values()]
    return tuple(map(resource_of, declared))


def items_between(
    base: Project, head: Project, *, every_model: bool = False, also: Collection[str] = ()
) -> tuple[Item, ...]:
    """`also` are tables and models that count as changed though both sides declare them alike."""
    return (
        *_items(base.models, head.models, head.models if every_model else also),
        *_items(base.tables, head.tables, also),
        *_items(base.exposures, head.exposures, ()),
    )


def _items(before: Mapping[str, Declared], after: Mapping[str, Declared], also: Collection[str]) -> Iterator[Item]:
    for name, new in after.items():
        old = before.get(name)
        if old is None:
            yield Item(**vars(resource_of(new)), action="added")
        elif name in also or (old is not new and old != new):
            resource = resource_of(new)
            owners = tuple(dict.fromkeys((*resource_of(old).owners, *resource.owners)))
            yield Item(**vars(replace(resource, owners=owners)), action="changed")
    for name, old in before.items():
        if name not in after:
            yield Item(**vars(resource_of(old)), action="removed")


def _owners(declared: Model | Table) -> tuple[str, ...]:
    owner = declared.meta.get("owner")
    return tuple(str(each) for each in (owner if isinstance(owner, list) else [owner]) if isinstance(each, str | int))
