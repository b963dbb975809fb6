"""Jobs for a real plane, made with the Dialect and Catalog gates out of the way."""

from dataclasses import replace

from gates.judging.column_use import names_its_columns
from gates.plane.job import PlaneJob, PlannedModel
from gates.plane.plane import Plane
from gates.sql.schema import Schema
from tests.support.projects import as_bytes, plane_file, shop_project


def open_plane(folder, *names, **keys):
    """A plane over the shop's data, with the engines named. `keys` replace those of its file."""
    (folder / "plane.yml").write_bytes(as_bytes(plane_file(*names) | keys))
    return Plane(folder / "plane.yml")


def job_of(models, unchanged=(), before=None, hidden=(), files=None, **settings):
    """`models` and `before` are as for `shop_project`. All are judged but those named in `unchanged`."""
    project = shop_project(models, files, **settings)
    assert not project.unreadable, project.unreadable
    old = _planned(shop_project(before, files, **settings), unchanged) if before else ()
    return PlaneJob(
        project.settings, tuple(project.tables.values()), _planned(project, unchanged), old, frozenset(hidden)
    )


def reading(job, *tables):
    """The same job, with every model given these tables, as if a binder had found them in its SQL."""
    return replace(job, models=tuple(replace(each, reads=tables, names_its_columns=False) for each in job.models))


def by_model(result):
    return {row.model.removeprefix("marts."): row for row in result.evidence.models}


def findings_of(result, model):
    return [finding for finding in result.findings if finding.model == f"marts.{model}"]


def _planned(project, unchanged):
    schema = Schema(project)
    return tuple(
        PlannedModel(
            project.models[name],
            schema.reads(name),
            schema.table(name),
            name.removeprefix("marts.") not in unchanged,
            names_its_columns(schema.as_built(name)),
        )
        for name in schema.in_order(project.models)
        if name in project.models
    )
