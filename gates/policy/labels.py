"""Labels as one side of a change has them. An object that a side lacks has the other side's."""

from collections.abc import Mapping
from typing import Any, Literal

from gates.impact.assess import Assessment
from gates.policy.operators import Absent, look_up
from gates.policy.truth import Truth, any_of
from gates.project.model import Exposure, Labels, Model, Project, Table
from gates.project.proposal import Proposal
from gates.sql.graph import components
from gates.sql.schema import Schema

Side = Literal["base", "head"]
ColumnName = tuple[str, str]


class SideLabels:
    def __init__(self, proposal: Proposal, assessment: Assessment, side: Side) -> None:
        self._assessment = assessment
        self._sides: tuple[Side, Side] = (side, "head" if side == "base" else "base")
        self._own, self._other = (proposal.base, proposal.head) if side == "base" else (proposal.head, proposal.base)
        self._schema = Schema(self._own)
        self.exposures: Mapping[str, Exposure] = {
            **assessment.exposures(self._sides[1]),
            **assessment.exposures(side),
        }
        self._inferred: dict[str, dict[ColumnName, Truth]] = {}

    def model(self, name: str) -> Labels:
        found = _find(self._own, name) or _find(self._other, name)
        return found.meta if found else {}

    def config(self, name: str) -> Labels:
        found = _find(self._own, name) or _find(self._other, name)
        return found.config if isinstance(found, Model) else {}

    def column(self, model: str, column: str) -> Labels:
        own, other = column_labels(self._own, model, column), column_labels(self._other, model, column)
        return own if own or not other or self._has(model, column) else other

    def exposure(self, name: str) -> Labels:
        found = self.exposures.get(name)
        if found is None:
            return {}
        fields = {"name": found.name, "type": found.type, "owner": found.owner, "url": found.url}
        given = {key: value for key, value in fields.items() if value is not None}
        if not is_dashboard(found):
            return {**found.meta, **given}
        # Its meta has its title as `name`, where two dashboards share one.
        return given | {key: value for key, value in found.meta.items() if value is not None}

    def inferred(self, model: str, column: str, key: str) -> Any:
        """The column's own value, else a boolean from upstream, else the `Truth` that says why it is unknown."""
        own = look_up(self.column(model, column), key)
        if own is not Absent.KEY:
            return own
        known = self._inferred.setdefault(key, {})

        def upstream(name: ColumnName) -> tuple[ColumnName, ...]:
            return () if look_up(self.column(*name), key) is not Absent.KEY else self._sources(*name) or ()

        # Upstream first, so that a chain of any length needs no recursion.
        for group in components([(model, column)], upstream, known):
            known.update({name: self._fold(name, key, known) for name in group})
        truth = known[model, column]
        return truth if truth.unknown else truth is Truth.TRUE

    def _fold(self, name: ColumnName, key: str, known: Mapping[ColumnName, Truth]) -> Truth:
        own = look_up(self.column(*name), key)
        if own is not Absent.KEY:
            return Truth.of(own)
        sources = self._sources(*name)
        if not sources:
            return Truth.ERROR if sources is None else Truth.MISSING
        return any_of(known.get(source, Truth.ERROR) for source in sources)

    def _sources(self, model: str, column: str) -> tuple[ColumnName, ...] | None:
        return self._assessment.sources(self._sides[0 if self._has(model, column) else 1], model, column)

    def _has(self, model: str, column: str) -> bool:
        if not self._schema.has(model):
            return False
        shape = self._schema.shape(model)
        return shape.open or any(name == column for name, _ in shape.columns)


def is_dashboard(exposure: Exposure) -> bool:
    """One from the Metabase snapshot. A declared exposure has a file."""
    return not exposure.file and exposure.meta.get("source") == "metabase"


def column_labels(project: Project, model: str, column: str) -> Labels:
    found = _find(project, model)
    if found and column in found.column_meta:
        return found.column_meta[column]
    columns = found.columns if found else None
    return next((each.meta for each in columns or () if column in (each.name, each.written)), {})


def _find(project: Project, name: str) -> Model | Table | None:
    return project.models.get(name) or project.tables.get(name)
