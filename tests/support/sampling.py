"""Jobs and planes for tests of sources and the sample."""

from pathlib import Path

import yaml

from gates.plane.config import load_plane_file
from gates.plane.job import PlaneJob, PlannedModel
from gates.project.model import Column, Model, Settings, Table
from gates.project.statement import Statement

SHOP = Path(__file__).parents[1] / "data" / "shop"


def plane_file(folder, sources=None, **more):
    path = folder / "plane.yml"
    path.write_text(yaml.safe_dump({"sources": sources or {"raw": {"files": "."}}} | more))
    return load_plane_file(path)


def table(name, columns):
    declared = None if columns is None else tuple(Column(column, kind) for column, kind in columns.items())
    return Table(name, tuple(name.split(".")), declared)


def planned(name, sql, reads, *, judged=True, columns=None):
    model = Model(name, tuple(name.split(".")), Statement(sql, f"{name}.sql"))
    return PlannedModel(model, tuple(reads), table(name, columns), judged)


def job_reading(*tables, sql="select 1 as one", dialect="portable", **more):
    model = planned("marts.m", sql, [table.name for table in tables])
    return PlaneJob(Settings(dialect), tables, (model,), **more)
