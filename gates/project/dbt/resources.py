"""dbt's nodes as a project's models, tables, exposures and tests."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from gates.profiles import profile_of
from gates.project.dbt import naming, needs
from gates.project.dbt.artifacts import Catalog, Consumer, Manifest, Node, StoredTable
from gates.project.dbt.constraints import constraint_tests
from gates.project.dbt.data_tests import key_of
from gates.project.dbt.files import Files
from gates.project.dbt.incremental import first_build
from gates.project.dbt.macros import Macros
from gates.project.dbt.seeds import inferred_types
from gates.project.model import Column, ColumnTest, DataTest, Exposure, Labels, Model, Relation, Seed, Table
from gates.project.seeds import distinct_cells, seed_from
from gates.project.statement import Statement

_NOW = "cast(current_date as timestamp)"
# What a snapshot adds to its query, as on its first run.
_SNAPSHOT_COLUMNS = {
    "dbt_scd_id": "''",
    "dbt_updated_at": _NOW,
    "dbt_valid_from": _NOW,
    "dbt_valid_to": "cast(null as timestamp)",
}
_BEFORE_A_MODEL = re.compile(r"name:\s*['\"]?\Z")
_BEFORE_A_COLUMN = re.compile(r"(?:name:|field:|expr:|-|\[|,)\s*['\"]?\Z")
_BOUNDARY = re.compile(r"\b")
# Between a key and its value.
_LONGEST_GAP = 200


class Resources:
    def __init__(
        self, manifest: Manifest, catalogs: Sequence[Catalog], files: Files, shared: Collection[str] = ()
    ) -> None:
        """`shared` are the unique ids of the other side's sources."""
        self._manifest, self._catalogs, self._files = manifest, catalogs, files
        self._macros = Macros(manifest)
        self.dialect = str(manifest.metadata.adapter_type).lower()
        self._profile = profile_of(self.dialect)
        self._nodes = {key: node for key, node in naming.relations_in(manifest).items() if self._exists(node)}
        self.names = naming.names_of(self._nodes, files.root)
        self._relations = {key: naming.relation_of(node, self._profile) for key, node in self._nodes.items()}
        # SQL cannot tell two sources on one table apart. Both sides must take the same one for it.
        self._twins: dict[Relation, list[str]] = {}
        for key in sorted(manifest.sources, key=lambda key: (key not in shared, key)):
            self._twins.setdefault(self._relation(key), []).append(key)

    def models(self) -> dict[str, Model]:
        models = {self.names[key]: self._model(key, node) for key, node in self._nodes.items() if _is_model(node)}
        taken = {model.relation for model in models.values()}
        pointers = (
            self._pointer(node, models[self.names[key]]) for key, node in self._nodes.items() if _is_model(node)
        )
        return {each.name: each for each in pointers if each and each.relation not in taken} | models

    def tables(self) -> dict[str, Table]:
        keys = [key for key, node in self._nodes.items() if not _is_model(node)]
        # Of those with one relation, the last is the one that SQL finds.
        keys.sort(key=lambda key: len(self._group(key)) > 1 and key == self._group(key)[0])
        return {self.names[key]: self._table(key, self._nodes[key]) for key in keys}

    def functions(self, manifest: Manifest) -> Iterator[str]:
        """As `redline.yml` would declare them."""
        for each in manifest.functions.values():
            parts = [part.lower() for part in (each.database, each.schema_name, each.alias or each.name) if part]
            yield from (".".join(parts[start:]) for start in range(len(parts)))

    def exposures(self) -> dict[str, Exposure]:
        found: dict[str, Exposure] = {}
        for each in self._manifest.exposures.values():
            name = f"{each.package_name}.{each.name}" if each.name in found else each.name
            owner = each.owner.get("name") or each.owner.get("email")
            found[name] = Exposure(
                name,
                each.type or "dashboard",
                self._stands_on(each),
                ", ".join(map(str, owner)) if isinstance(owner, list) else owner and str(owner),
                each.url,
                each.labels,
                self._files.path(each.package_name, each.original_file_path),
            )
        return found

    def tests(self) -> tuple[ColumnTest, ...]:
        return (*self._generic_tests(), *self._settings(), *self._semantic_models())

    def constraints(self, models: Mapping[str, Model]) -> Iterator[DataTest]:
        for key, node in self._nodes.items() if self._profile.dbt.enforces_constraints else ():
            yield from constraint_tests(node, models[self.names[key]]) if _is_model(node) else ()

    def _generic_tests(self) -> Iterator[ColumnTest]:
        for node in self._manifest.nodes.values():
            file = self._file(node) if node.test_metadata else ""
            for key, column in dict.fromkeys(needs.columns_tested(node)):
                if key in self.names and naming.is_column(column):
                    # A relationship's other end is written under the model that is tested.
                    under = self._nodes.get(node.attached_node or key)
                    line = self._line(file, under.name if under else "", column)
                    name = naming.column_name(column, False, self._profile)
                    # dbt names a test after all its models, and a viewer may see only this one.
                    called = (
                        node.name
                        if len(node.depends_on.nodes) < 2 or not node.test_metadata
                        else node.test_metadata.name
                    )
                    yield ColumnTest(called, self.names[key], name, file, line)

    def _settings(self) -> Iterator[ColumnTest]:
        for key, node in self._nodes.items():
            for setting, written in needs.columns_configured(node) if _is_model(node) else ():
                files = sorted(self._files.of_entry(node), key=lambda file: file != self._file(node))
                file = next((file for file in files if setting in (self._files.text(file) or "")), files[0])
                line = (self._files.text(file) or "").partition(setting)
                needed = ColumnTest(
                    setting, self.names[key], "", file, line[0].count("\n") * bool(line[1]) + 1, "setting"
                )
                yield from self._needing(needed, written)

    def _semantic_models(self) -> Iterator[ColumnTest]:
        measured = [pair for metric in self._manifest.metrics.values() for pair in needs.columns_measured(metric)]
        for each in self._manifest.semantic_models.values():
            file = self._files.path(each.package_name, each.original_file_path)
            expressions = [*needs.columns_modelled(each), *(written for name, written in measured if name == each.name)]
            for key in self.names.keys() & each.depends_on.nodes:
                for written in dict.fromkeys(expressions):
                    line = self._line(file, each.name, written, "semantic_models:")
                    needed = ColumnTest(each.name, self.names[key], "", file, line, "semantic model")
                    yield from self._needing(needed, written)

    def _line(self, file: str, model: str, column: str, section: str = "") -> int:
        return _lines_in(self._files.text(file) or "").of(model, column, section)

    def _needing(self, needed: ColumnTest, written: str) -> Iterator[ColumnTest]:
        for column, certain in needs.columns_in(written, self.dialect):
            yield replace(needed, column=naming.column_name(column, False, self._profile), certain=certain)

    def _exists(self, node: Node) -> bool:
        if node.is_blank:
            return node.package_name != self._files.root and not node.is_ephemeral
        # An ephemeral model that was not compiled is read by none that was.
        return not node.is_ephemeral or node.compiled_code is not None

    def _relation(self, key: str) -> Relation:
        return self._relations[key]

    def _group(self, key: str) -> list[str]:
        """The sources on a source's table, the one that stands for them all first."""
        return self._twins[self._relation(key)] if key in self._manifest.sources else [key]

    def _read_as(self, keys: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({self.names[self._group(key)[0]] for key in keys if key in self.names}))

    def _pointer(self, node: Node, model: Model) -> Model | None:
        """The view that dbt makes over a model's latest version, under the model's plain name."""
        pointer = node.config.get("latest_version_pointer")
        if not isinstance(pointer, dict) or node.version is None or str(node.version) != str(node.latest_version):
            return None
        flags = self._files.settings().get("flags")
        by_default = isinstance(flags, dict) and flags.get("latest_version_pointer_enabled_by_default")
        if not (by_default if pointer.get("enabled") is None else pointer["enabled"]) or not model.relation:
            return None
        alias = self._profile.fold_table(str(pointer.get("alias") or node.name).strip(), self._profile.case != "upper")
        statement = Statement(f"select * from {node.relation_name}", model.manifest, compiled=True)
        name, relation = model.name.removesuffix(f".v{node.version}"), (*model.relation[:-1], alias)
        return Model(
            name, relation, statement, "view", None, model.column_meta, meta=model.meta, manifest=model.manifest
        )

    def _file(self, node: Node) -> str:
        return self._files.path(node.package_name, node.original_file_path)

    def _model(self, key: str, node: Node) -> Model:
        package, _, patch = (node.patch_path or "").partition("://")
        contract = self._contract(node)
        inlined = {key for key in node.depends_on.nodes if key in self._nodes and self._nodes[key].is_ephemeral}
        return Model(
            self.names[key],
            self._relation(key),
            _statement(node, self._file(node)),
            "view" if node.config.get("materialized") == "view" else "asset",
            contract,
            self._column_meta(node),
            meta=node.labels,
            config={**node.config, "tags": node.tags or node.config.get("tags", [])},
            description=node.description or "",
            manifest=self._files.path(package, patch) if patch else self._file(node),
            depends_on=self._read_as(set(node.depends_on.nodes) - inlined),
            exact_types=contract is not None,
            first_build=first_build(node, self.dialect, self._macros),
            key=key_of(node, self._profile),
        )

    def _contract(self, node: Node) -> tuple[Column, ...] | None:
        contract = node.config.get("contract")
        if not (isinstance(contract, dict) and contract.get("enforced") and node.columns):
            return None
        return tuple(
            Column(naming.column_name(each.name, each.quote, self._profile), each.data_type, each.labels)
            for each in node.columns.values()
        )

    def _column_meta(self, node: Node) -> dict[str, Labels]:
        """Documentation seldom says that a name is quoted, so a label holds for either reading of it."""
        labelled = [each for each in node.columns.values() if each.labels]
        spellings = (True, None) if self._profile.case == "lower" else (None,)
        return {
            naming.column_name(each.name, each.quote or quoted, self._profile): each.labels
            for quoted in spellings
            for each in labelled
        }

    def _table(self, key: str, node: Node) -> Table:
        # A label on any source of a table is a label on the table.
        group = [self._nodes[each] for each in reversed(self._group(key)) if each != key] + [node]
        labels: dict[str, Labels] = {}
        for name, each in (pair for twin in group for pair in self._column_meta(twin).items()):
            labels[name] = {**labels.get(name, {}), **each}
        stored = next(filter(None, map(self._stored, (key, *self._group(key)))), None)
        columns = None if stored is None else tuple(self._columns(stored, labels))
        seed = None
        if node.resource_type == "seed":
            seed = seed_from(self._files.content(self._file(node)), node.config.get("delimiter"))
            columns = tuple(self._seed_columns(node, seed, columns or (), labels)) if seed else columns
        return Table(
            self.names[key],
            self._relation(key),
            columns,
            self._file(node),
            {name: value for twin in group for name, value in {**twin.source_meta, **twin.labels}.items()},
            node.description or "",
            column_meta=labels if columns is None else {},
            seed=seed,
        )

    def _seed_columns(
        self, node: Node, seed: Seed, stored: Sequence[Column], labels: Mapping[str, Labels]
    ) -> Iterator[Column]:
        """From the file, since a catalog tells of the seed as it was last loaded."""
        declared = node.config.get("column_types")
        declared = declared if isinstance(declared, dict) else {}
        quoted = node.config.get("quote_columns")
        quoted = self._profile.case != "upper" if quoted is None else quoted
        known = {column.name: column.type for column in stored}
        by_any_case = {name.lower(): each for name, each in labels.items()}
        for written, inferred in zip(distinct_cells(seed)[0], inferred_types(seed), strict=True):
            name = naming.column_name(written, quoted, self._profile)
            kind = declared.get(written) or (inferred if self._profile.dbt.seed_types_known else known.get(name))
            yield Column(name, kind and str(kind), labels.get(name) or by_any_case.get(name.lower(), {}))

    def _stored(self, key: str) -> StoredTable | None:
        found = (catalog.sources.get(key) or catalog.nodes.get(key) for catalog in self._catalogs)
        return next((stored for stored in found if stored and stored.columns), None)

    def _columns(self, stored: StoredTable, labels: Mapping[str, Labels]) -> Iterator[Column]:
        by_any_case = {name.lower().strip('"'): each for name, each in labels.items()}
        for each in sorted(stored.columns.values(), key=lambda column: column.index):
            if not (self._profile.dbt.catalog_lists_members and "." in each.name):
                name = self._profile.fold(each.name, True)
                yield Column(name, each.type, labels.get(name) or by_any_case.get(each.name.lower(), {}))

    def _stands_on(self, exposure: Consumer) -> tuple[str, ...]:
        """Through metrics, semantic models and saved queries, to tables and models."""
        between = self._manifest.metrics | self._manifest.semantic_models | self._manifest.saved_queries
        keys = list(exposure.depends_on.nodes)
        for key in keys:
            keys += [under for under in between[key].depends_on.nodes if under not in keys] if key in between else []
        return tuple(sorted({*(self.names[key] for key in keys if key in self.names), *self._read_as(keys)}))


def _is_model(node: Node) -> bool:
    """Another project's model is a table here."""
    return node.has_sql and not node.is_blank


def _statement(node: Node, file: str) -> Statement:
    code = node.compiled_code or ""
    if node.resource_type != "snapshot":
        return Statement(code, file, compiled=True)
    columns = dict(_SNAPSHOT_COLUMNS)
    if node.config.get("hard_deletes") == "new_record":
        columns["dbt_is_deleted"] = "'False'"
    names = node.config.get("snapshot_meta_column_names")
    names = names if isinstance(names, dict) else {}
    added = ", ".join(f"{value} as {names.get(name) or name}" for name, value in columns.items())
    before, after = f"select *, {added} from (\n", "\n) as snapshotted"
    origins = (*[0] * len(before), *range(len(code)), *[max(len(code) - 1, 0)] * len(after))
    return Statement(before + code + after, file, code, origins, compiled=True)


class _Lines:
    """Of one YAML file. The manifest keeps none, and both sides ask for the same, once for each test."""

    def __init__(self, yaml: str) -> None:
        self._yaml = yaml
        self._ends: dict[tuple[re.Pattern[str], str, int], int] = {}

    def of(self, model: str, column: str, section: str) -> int:
        """Where the column is first named after its model, or 1."""
        position = max(self._yaml.find(section), 0)
        for key in ((_BEFORE_A_MODEL, model), (_BEFORE_A_COLUMN, column)):
            if (*key, position) not in self._ends:
                self._ends[*key, position] = self._end_of(*key, position)
            position = self._ends[*key, position]
        return self._yaml.count("\n", 0, position) + 1

    def _end_of(self, before: re.Pattern[str], name: str, position: int) -> int:
        """A pattern for each name would take longer to compile than to use."""
        yaml, start = self._yaml, position - 1
        while (start := yaml.find(name, start + 1)) >= 0:
            is_named = before.search(yaml, max(position, start - _LONGEST_GAP), start)
            if is_named and _BOUNDARY.match(yaml, start + len(name)):
                return start + len(name)
        return position


_lines_in = lru_cache(maxsize=256)(_Lines)
