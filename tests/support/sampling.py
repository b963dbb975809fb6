"""Jobs and planes for tests of sources and the sample."""

import duckdb
import yaml

from gates.plane.config import load_plane_file
from gates.plane.job import PlaneJob, PlannedModel
from gates.plane.sampling.sampler import Sampler
from gates.project.model import Column, Model, Project, Settings, Table
from gates.project.statement import Statement
from gates.sql.schema import Schema


def plane_file(folder, sources=None, **more):
    path = folder / "plane.yml"
    path.write_text(yaml.safe_dump({"sources": sources or {"raw": {"files": "."}}} | more))
    return load_plane_file(path)


def table(name, columns):
    declared = None if columns is None else tuple(Column(column, kind) for column, kind in columns.items())
    return Table(name, tuple(name.split(".")), declared)


def job_for(tables, models, unchanged=(), dialect="portable", functions=(), **more):
    """`models` maps names to SQL."""
    settings = Settings(dialect, ("raw", "marts"), functions)
    made = {name: Model(name, tuple(name.split(".")), Statement(sql, "m.sql")) for name, sql in models.items()}
    schema = Schema(Project(settings, {each.name: each for each in tables}, made))
    planned = [
        PlannedModel(made[name], schema.reads(name), schema.table(name), name not in unchanged)
        for name in schema.in_order(made)
        if name in made
    ]
    return PlaneJob(settings, tuple(tables), tuple(planned), **more)


def job_reading(*tables, **more):
    return job_for(
        tables, {f"marts.m{n}": f"select 1 as one from {each.name}" for n, each in enumerate(tables)}, **more
    )


class _ThisProcess:
    """Stands in for the sandbox where a test is about reading, to save starting a process for each case."""

    def call(self, function, *arguments, seconds):
        return function(*arguments)

    def borrow(self):
        return self

    def close(self):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


def draw(folder, job, sources=None, **more):
    sampler = Sampler(plane_file(folder, sources, **more))
    sampler._pool = _ThisProcess()
    try:
        return sampler.draw(job)
    finally:
        sampler.close()


def draw_whole(folder, job, most, sources=None, **more):
    sampler = Sampler(plane_file(folder, sources, **more))
    sampler._pool = _ThisProcess()
    try:
        return sampler.draw_whole(job, most)
    finally:
        sampler.close()


def read(folder, columns, sources=None, name="raw.t", **more):
    """One table's sample, by column."""
    return draw(folder, job_reading(table(name, columns)), sources, **more).tables[name].rows.to_pydict()


def write_parquet(path, query):
    path.parent.mkdir(parents=True, exist_ok=True)
    duckdb.sql(query).write_parquet(str(path))


def results(sample, job):
    """Each model's rows on the sample."""
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("create schema raw; create schema marts; set search_path = 'raw,marts'")
        for name, sampled in sample.tables.items():
            connection.from_arrow(sampled.rows).create(name)
        built = [planned.model for planned in job.models if planned.model.name not in sample.tables]
        for model in built:
            connection.execute(f"create table {model.name} as {model.statement.text}")
        return {model.name: connection.table(model.name).fetchall() for model in built}
