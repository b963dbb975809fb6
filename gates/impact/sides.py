"""The target and the head, as impact sees them."""

from typing import Literal
from weakref import WeakKeyDictionary

from sqlglot import exp

from gates.impact.lineage import Lineage, lineage_of
from gates.project.model import Project
from gates.project.proposal import Proposal
from gates.sql.binder.bound import Bound, Source
from gates.sql.schema import Schema

SideName = Literal["base", "head"]

# What dbt calls the CTE into which it copies an ephemeral model.
_INLINED = "__dbt__cte__"
# Lives as long as the binding that it is worked out from, and the models that were taken as inlined.
_LINEAGES: WeakKeyDictionary[Bound, tuple[tuple[str, ...], Lineage]] = WeakKeyDictionary()


class Side:
    def __init__(self, project: Project, proposal: Proposal) -> None:
        models = (item for item in proposal.items if item.kind not in ("table", "exposure"))
        judged = set(proposal.judged)
        own = frozenset(item.name for item in models if item.name in judged or item.action == "removed")
        self.project = project
        self.schema = Schema(project, grants=proposal.grants, also_visible=own)

    def lineage(self, model: str) -> Lineage:
        bound = self.schema.as_built(model)
        inlined = self._inlined_in(model)
        known = _LINEAGES.get(bound)
        if known is None or known[0] != inlined:
            known = _LINEAGES[bound] = (inlined, lineage_of(bound, lambda source: _copied(source, inlined)))
        return known[1]

    def readers(self, name: str) -> list[str]:
        copies = self.schema.mentions.of(_INLINED + name) if self._is_compiled(name) else ()
        return list(dict.fromkeys([*self.schema.readers(name), *copies]))

    def filled_by(self, model: str) -> dict[str, str]:
        """The target column that an output fills, where the two are spelled differently."""
        columns = self.project.models[model].columns or ()
        return {column.written: self.schema.column_name(column) for column in columns if column.written}

    def text(self, model: str) -> str | None:
        found = self.project.models.get(model)
        return found.statement.text if found and found.statement else None

    def _is_compiled(self, name: str) -> bool:
        model = self.project.models.get(name)
        return bool(model and model.statement and model.statement.compiled)

    def _inlined_in(self, model: str) -> tuple[str, ...]:
        tree = self.schema.as_built(model).parsed.tree
        if not isinstance(tree, exp.Query) or not self._is_compiled(model):
            return ()
        names = (cte.alias.removeprefix(_INLINED) for cte in tree.ctes if cte.alias.startswith(_INLINED))
        return tuple(name for name in names if self._is_compiled(name))


def _copied(source: Source, inlined: tuple[str, ...]) -> str | None:
    if not inlined or source.kind != "query" or not isinstance(source.node, exp.Table):
        return None
    name = source.node.name.removeprefix(_INLINED)
    return name if name in inlined and name != source.node.name else None
