"""Finds a job's tables on a cluster, and copies none of them."""

from collections.abc import Mapping
from dataclasses import dataclass

from gates.plane.clusters.connection import Connection
from gates.plane.sampling.loader import TableLoader
from gates.plane.sampling.sample import Sample, SampledTable
from gates.plane.sources.base import Source
from gates.plane.sources.extract import pick
from gates.project.model import Relation, Table


@dataclass(frozen=True)
class LocatedTable:
    # What SQL calls it, and what the cluster does.
    relation: Relation
    stored: Relation
    # The stored names of its declared columns. Empty for all.
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Located:
    tables: Mapping[str, LocatedTable]
    # As in a `Sample`.
    missing: Mapping[str, str]


@dataclass(frozen=True)
class InPlace:
    engine: str
    located: Located

    @property
    def as_sample(self) -> Sample:
        """It holds no row, and lacks none."""
        import pyarrow as pa

        found = self.located.tables.items()
        whole = {name: SampledTable(each.relation, pa.table({}), (), is_whole=True) for name, each in found}
        return Sample(whole, missing=self.located.missing)


class _Elsewhere(Exception):
    pass


def locate(cluster: Connection, loader: TableLoader) -> Located | None:
    """None unless that cluster holds all that can be had."""
    from gates.plane.sources.cluster import ClusterSource

    def find(source: Source, stored: str, table: Table) -> LocatedTable:
        if not (isinstance(source, ClusterSource) and cluster.is_same_cluster(source.connection)):
            raise _Elsewhere
        names = [column.name for column in source.columns(stored)]
        declared = tuple(names[at] for at in pick(names, table.columns or (), exact=True))
        return LocatedTable(table.relation, source.relation(stored), declared)

    try:
        return Located(loader.walk(find), dict(loader.missing))
    except _Elsewhere:
        return None
