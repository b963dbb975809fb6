"""A project's tables and models as SQL sees them. Nothing is parsed or bound until it is asked for."""

from collections.abc import Iterable
from functools import cached_property

from gates.grants import EVERYTHING, Grants
from gates.profiles import profile_of
from gates.project.model import Column, Model, Project, Relation, Settings, Table
from gates.sql.binder.bound import Bound, Shape
from gates.sql.binder.cache import Unbound, unbound
from gates.sql.graph import components
from gates.sql.indirect import WORDS, IndirectRead, indirect_reads, may_read_indirectly
from gates.sql.mentions import Mentions
from gates.sql.types import SqlType, parse_type


class Schema:
    """One author's view of a project.

    `also_visible` are the change set's own models. They may read each other, and their columns are worked out
    from the author's view alone, so that `*` over a hidden table tells nothing. Any other model has its true
    columns, whatever it reads.
    """

    def __init__(
        self,
        project: Project,
        settings: Settings | None = None,
        grants: Grants = EVERYTHING,
        also_visible: frozenset[str] = frozenset(),
    ) -> None:
        self.project, self.settings = project, settings or project.settings
        self.profile = profile_of(self.settings.dialect)
        self.habits = self.profile  # its released name
        self._grants, self._own = grants, also_visible
        self.mentions = Mentions(project.models)
        self._bound: dict[tuple[str, bool], Bound] = {}
        self._shapes: dict[str, Shape] = {}
        self._reads: dict[str, tuple[str, ...]] = {}
        self._readers: dict[str, tuple[str, ...]] = {}
        self._cycles: dict[str, frozenset[str]] = {}

    def has(self, name: str) -> bool:
        return name in self.project.tables or name in self.project.models

    def sees(self, name: str) -> bool:
        return name in self._own or self._grants.allows(name)

    def visible(self) -> dict[str, Relation]:
        return {name: relation for relation, name in self._relations.items() if self.sees(name)}

    def find(self, parts: Relation, hidden_too: bool = False) -> str | None:
        """The table or model that a name in SQL stands for."""
        tried = [parts]
        if len(parts) == 1:
            tried = [*(self._settled((schema, *parts)) for schema in self.settings.search_path), parts]
        for relation in tried:
            if (name := self._relations.get(relation)) and (hidden_too or self.sees(name)):
                return name
        # dbt's relations start with a database, which SQL may leave out.
        endings = (name for relation in tried if len(relation) == 2 for name in self._endings.get(relation, ()))
        matches = [name for name in endings if hidden_too or self.sees(name)]
        return matches[0] if len(matches) == 1 else None

    def bound(self, name: str) -> Bound:
        """A model against the author's view."""
        return self._bind_model(name, hidden_too=False)

    def as_built(self, name: str) -> Bound:
        """The same for the change set's own models; any other against the whole catalog."""
        return self._bind_model(name, hidden_too=name not in self._own)

    def bind(self, text: str, hidden_too: bool = False) -> Bound:
        """SQL that is no model's."""
        return self._bind(unbound(text, self.settings.dialect), hidden_too, frozenset())

    def shape(self, name: str) -> Shape:
        if name not in self._shapes:
            # Upstream first, so that a chain of any length needs no recursion.
            for group in components([name], self._needs, self._shapes):
                self._shapes.update({member: self._work_out_shape(member) for member in group})
        return self._shapes[name]

    def columns(self, name: str) -> tuple[Column, ...] | None:
        """None unless all are known. An inferred column has a type only where the exact one is certain."""
        if not self.has(name):
            return None
        if (declared := self._declared(name)) is not None:
            return declared
        shape = self.shape(name)
        if shape.open:
            return None
        labels = self.project.models[name].column_meta
        return tuple(Column(each, kind.name if kind else None, labels.get(each, {})) for each, kind in shape.columns)

    def table(self, name: str) -> Table:
        """A model as if it were a source."""
        return self.project.tables.get(name) or Table(name, self.project.models[name].relation, self.columns(name))

    def reads(self, name: str) -> tuple[str, ...]:
        """What a model reads as it is built. It is parsed for this, but not bound."""
        if name not in self._reads:
            found = (self.find(relation, name not in self._own) for relation in self._unbound(name).relations)
            itself = name if self.may_read_itself(name) else None
            self._reads[name] = tuple(dict.fromkeys(table for table in found if table and table != itself))
        return self._reads[name]

    def may_read_itself(self, name: str) -> bool:
        """An incremental model reads the table of its last build, whose columns dbt knows, or else it declares."""
        model = self.project.models.get(name)
        if model is None or model.statement is None:
            return False
        incremental = model.kind == "asset" and model.config.get("materialized") == "incremental"
        return model.statement.compiled or (incremental and model.columns is not None)

    def readers(self, name: str) -> tuple[str, ...]:
        """The models that read a table or model, hidden ones too."""
        if name not in self._readers:
            self._readers[name] = tuple(model for model in self.mentioning(name) if name in self.reads(model))
        return self._readers[name]

    def parses(self, name: str) -> bool:
        return self._unbound(name).parsed.tree is not None

    @cached_property
    def indirect_readers(self) -> dict[str, tuple[IndirectRead, ...]]:
        """The models that read through a string or a variable. `reads` and `readers` know nothing of such reads."""
        models = (self.project.models[name] for name in sorted({n for word in WORDS for n in self.mentions.of(word)}))
        suspects = (model.name for model in models if model.statement and may_read_indirectly(model.statement.text))
        return {name: reads for name in suspects if (reads := indirect_reads(self._unbound(name).parsed))}

    def mentioning(self, name: str) -> list[str]:
        """The models that may read it, as far as can be told without parsing."""
        relation = self._relation(name)
        return self.mentions.of(relation[-1]) if relation else []

    def in_order(self, names: Iterable[str]) -> list[str]:
        """These and all that they read, each after what it reads."""
        return [name for group in components(names, self.reads) for name in group]

    def cycle(self, name: str) -> frozenset[str]:
        """The models in a circle with this one, itself included. Empty if there is none."""
        if name not in self._cycles:
            for group in components([name], self.reads, self._cycles):
                members = frozenset(group if len(group) > 1 or group[0] in self.reads(group[0]) else ())
                self._cycles.update(dict.fromkeys(group, members))
        return self._cycles[name]

    def column_name(self, column: Column) -> str:
        """A project's columns were settled under its own dialect, which may not be the one in force."""
        return self.profile.fold(column.name, True) if self.profile.case == "ignored" else column.name

    def column_type(self, column: Column) -> SqlType | None:
        return parse_type(column.type, self.settings.dialect)

    @cached_property
    def _relations(self) -> dict[Relation, str]:
        named: list[Table | Model] = [*self.project.tables.values(), *self.project.models.values()]
        return {self._settled(each.relation): each.name for each in named if each.relation}

    @cached_property
    def _endings(self) -> dict[Relation, list[str]]:
        endings: dict[Relation, list[str]] = {}
        for relation, name in self._relations.items():
            if len(relation) > 2:
                endings.setdefault(relation[-2:], []).append(name)
        return endings

    def _settled(self, relation: Relation) -> Relation:
        ignored = self.profile.case == "ignored" and not self.profile.exact_table_names
        return tuple([self.profile.fold(part, True) for part in relation]) if ignored else relation

    def _relation(self, name: str) -> Relation:
        found = self.project.models.get(name) or self.project.tables.get(name)
        return self._settled(found.relation) if found else ()

    def _declared(self, name: str) -> tuple[Column, ...] | None:
        found = self.project.models.get(name) or self.project.tables.get(name)
        return found.columns if found else None

    def _unbound(self, name: str) -> Unbound:
        model = self.project.models.get(name)
        return unbound(model.statement.text if model and model.statement else "", self.settings.dialect)

    def _needs(self, name: str) -> Iterable[str]:
        if self._declared(name) is not None:
            return ()
        return [table for table in self.reads(name) if table not in self.cycle(name)]

    def _work_out_shape(self, name: str) -> Shape:
        if self._declared(name) is not None or name not in self.project.models:
            return self._declared_shape(name)
        bound = self.as_built(name)
        # An output with no name has one on each engine, which a reader may know.
        named = tuple((output.name, output.type) for output in bound.outputs if output.name is not None)
        return Shape(name, self._relation(name), named, bound.open or len(named) < len(bound.outputs))

    def _declared_shape(self, name: str) -> Shape:
        declared = self._declared(name)
        columns = tuple((self.column_name(column), self.column_type(column)) for column in declared or ())
        return Shape(name, self._relation(name), columns, open=declared is None)

    def _bind_model(self, name: str, hidden_too: bool) -> Bound:
        if (name, hidden_too) not in self._bound:
            statement = self._unbound(name)
            inferred = any(self._declared(table) is None for table in self.reads(name))
            circle = (self.cycle(name) if inferred else frozenset()) | {name}
            self._bound[name, hidden_too] = self._bind(statement, hidden_too, circle)
        return self._bound[name, hidden_too]

    def _bind(self, statement: Unbound, hidden_too: bool, circle: frozenset[str]) -> Bound:
        def shape_of(relation: Relation) -> Shape | None:
            name = self.find(relation, hidden_too)
            if name is None:
                return None
            return self._declared_shape(name) if name in circle else self.shape(name)

        return statement.bind(shape_of)
