"""Which labels a project has at all."""

from gates.project.model import Labels, Model, Project, Table


def carried(project: Project, kind: str) -> list[Labels]:
    """The labels of every `model`, `column` or `exposure`. Sources count as models."""
    if kind == "exposure":
        return [exposure.meta for exposure in project.exposures.values()]
    owners: list[Model | Table] = [*project.models.values(), *project.tables.values()]
    if kind == "model":
        return [owner.meta for owner in owners]
    documented = [labels for owner in owners for labels in owner.column_meta.values()]
    return documented + [column.meta for owner in owners for column in owner.columns or ()]
