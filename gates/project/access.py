"""Grants name tables and models. This says which of those it takes to see anything else."""

from collections.abc import Mapping, Sequence

from gates.project.model import Exposure, Project


def stands_on(
    projects: Sequence[Project], dashboards: Mapping[str, Exposure] | None = None
) -> dict[str, tuple[str, ...]]:
    """For each semantic model, exposure and dashboard of any of the projects, what it reads directly."""
    found: dict[str, list[str]] = {}
    for exposures in (*(project.exposures for project in projects), dashboards or {}):
        for name, exposure in exposures.items():
            found.setdefault(name, []).extend(exposure.depends_on)
    for model in (model for project in projects for model in project.models.values()):
        if model.table:
            found.setdefault(model.name, []).append(model.table)
    for name, under in found.items():
        # An exposure that takes a table's name must not open that table.
        if any(name in each.tables or (name in each.models and each.models[name].relation) for each in projects):
            under.append(name)
    return {name: tuple(dict.fromkeys(under)) for name, under in found.items()}
