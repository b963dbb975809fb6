"""Has an engine take over the locale, types and collations of a sample's sources of its own kind."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from gates.plane.engines.registry import plugins
from gates.plane.failure import Failure
from gates.plane.job import PlaneJob, PlannedModel
from gates.plane.run.connection import EngineConnection
from gates.plane.run.steps import route
from gates.plane.run.tables import native_columns
from gates.plane.sampling.sample import Sample, SampledTable
from gates.plane.sources.native import Definition, Locale, NativeColumn, NativeTable, Trait


@dataclass(frozen=True)
class Adoption:
    # That of the engine's database.
    locale: Locale | None = None
    lacking: frozenset[Definition] = frozenset()
    # Of the sources' kind, whether or not the plane has it. Empty where no source has types of its own.
    engine: str = ""

    def has(self, trait: Trait) -> bool:
        return self.lacking.isdisjoint(trait.needs)

    def fitted(self, sample: Sample) -> Sample:
        """With stand-ins for what the engine lacks."""

        def fit(column: NativeColumn) -> NativeColumn:
            kind, collation = (each if each and self.has(each) else None for each in (column.type, column.collation))
            return replace(column, type=kind, collation=collation)

        def table(each: SampledTable) -> SampledTable:
            native = each.native and replace(each.native, columns=tuple(map(fit, each.native.columns)))
            return replace(each, native=native)

        return replace(sample, tables={name: table(each) for name, each in sample.tables.items()})


def adopt(job: PlaneJob, sample: Sample, connections: Mapping[str, EngineConnection]) -> Adoption:
    """A database has one locale, so of several sources the first by name gives it."""
    engine, locale = next(((native.engine, native.locale) for native in _natives(sample)), ("", None))
    text = "\n".join(each.model.statement.text for each in (*job.models, *job.before) if each.model.statement)
    traits = (*_column_traits(sample), *(trait for _, trait in named_traits(sample, text)))
    definitions = tuple(dict.fromkeys(need for trait in traits for need in trait.needs))
    adoption = Adoption(engine=engine)
    for name, connection in connections.items():
        try:
            if name == engine:
                lacks = connection.session().adopt(locale, definitions)
                adoption = Adoption(None if lacks.locale else locale, lacks.definitions, engine)
            elif plugins()[name].adopts_sources:
                connection.session().adopt(None, ())  # it may still have the last run's locale
        except Failure as failure:
            connection.give_up(failure)  # and each model says that it is down
    return adoption


def named_traits(sample: Sample, sql: str) -> list[tuple[str, Trait]]:
    """The sources' own types and collations whose names are in the SQL."""
    nameable = {id(native.nameable): native.nameable for native in _natives(sample)}
    text = sql.lower()
    words = set(re.findall(r"\w+", text))
    return [
        (name, trait)
        for each in nameable.values()
        for name, trait in each
        if name.lower() in (words if name.isidentifier() else text)
    ]


def native_first(job: PlaneJob, sample: Sample, adoption: Adoption, deployed: tuple[str, ...]) -> PlaneJob:
    """The dry run, and the rows that readers get, belong to the engine that reads the data as its source does."""
    if not (adoption.locale or any(trait.peculiar and adoption.has(trait) for trait in _column_traits(sample))):
        return job

    def reordered(planned: PlannedModel) -> PlannedModel:
        engines = sorted(route(planned.model, job.settings, deployed), key=lambda engine: engine != adoption.engine)
        return replace(planned, model=replace(planned.model, engines=tuple(engines)))

    return replace(job, models=tuple(map(reordered, job.models)), before=tuple(map(reordered, job.before)))


def on_equal_terms(sample: Sample) -> Sample:
    """The sample as every engine can hold it."""

    def table(each: SampledTable) -> SampledTable:
        return replace(each, native=each.native and NativeTable(each.native.engine, (), each.native.primary_key))

    return replace(sample, tables={name: table(each) for name, each in sample.tables.items()})


def _natives(sample: Sample) -> list[NativeTable]:
    return [table.native for _, table in sorted(sample.tables.items()) if table.native]


def _column_traits(sample: Sample) -> Iterator[Trait]:
    for _, table in sorted(sample.tables.items()):
        for column, _ in native_columns(table):
            yield from filter(None, (column.type, column.collation))
