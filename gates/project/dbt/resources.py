"""dbt's nodes as a project's models, tables, exposures and tests."""

import re
from collections.abc import Iterator, Mapping, Sequence

from gates.project.dbt import naming
from gates.project.dbt.artifacts import Catalog, Consumer, Manifest, Node, StoredTable
from gates.project.dbt.files import Files
from gates.project.model import Column, ColumnTest, Exposure, Labels, Model, Table
from gates.project.statement import Statement
from gates.sql.habits import habits_of

_NOW = "cast(current_date as timestamp)"
# What a snapshot adds to its query, as on its first run.
_SNAPSHOT_COLUMNS = {
    "dbt_scd_id": "''",
    "dbt_updated_at": _NOW,
    "dbt_valid_from": _NOW,
    "dbt_valid_to": "cast(null as timestamp)",
}
# Arguments of dbt's own and dbt_utils' generic tests that name columns of the model under test.
_COLUMN_ARGUMENTS = ("column_name", "combination_of_columns", "group_by_columns")


class Resources:
    def __init__(self, manifest: Manifest, catalogs: Sequence[Catalog], files: Files) -> None:
        self._manifest, self._catalogs, self._files = manifest, catalogs, files
        self.dialect = str(manifest.metadata.adapter_type).lower()
        self._habits = habits_of(self.dialect)
        # An ephemeral model that was not compiled is read by none that was.
        nodes = naming.relations_in(manifest).items()
        self._nodes = {key: node for key, node in nodes if not node.is_ephemeral or node.compiled_code is not None}
        self._names = naming.names_of(self._nodes, files.root)

    def models(self) -> dict[str, Model]:
        return {self._names[key]: self._model(key, node) for key, node in self._nodes.items() if node.has_sql}

    def tables(self) -> dict[str, Table]:
        return {self._names[key]: self._table(key, node) for key, node in self._nodes.items() if not node.has_sql}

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
        tests = []
        for node in self._manifest.nodes.values():
            file = self._file(node) if node.test_metadata else ""
            for key, column in dict.fromkeys(_columns_tested(node)):
                if key in self._names and naming.is_column(column):
                    # A relationship's other end is written under the model that is tested.
                    under = self._nodes.get(node.attached_node or key)
                    line = _line_of(self._files.text(file) or "", under.name if under else "", column)
                    name = naming.column_name(column, False, self._habits)
                    tests.append(ColumnTest(node.name, self._names[key], name, file, line))
        return tuple(tests)

    def _file(self, node: Node) -> str:
        return self._files.path(node.package_name, node.original_file_path)

    def _model(self, key: str, node: Node) -> Model:
        package, _, patch = (node.patch_path or "").partition("://")
        return Model(
            self._names[key],
            naming.relation_of(node, self._habits),
            _statement(node, self._file(node)),
            "view" if node.config.get("materialized") == "view" else "asset",
            self._contract(node),
            self._column_meta(node),
            meta=node.labels,
            config={**node.config, "tags": node.tags or node.config.get("tags", [])},
            description=node.description or "",
            manifest=self._files.path(package, patch) if patch else self._file(node),
        )

    def _contract(self, node: Node) -> tuple[Column, ...] | None:
        contract = node.config.get("contract")
        if not (isinstance(contract, dict) and contract.get("enforced") and node.columns):
            return None
        return tuple(
            Column(naming.column_name(each.name, each.quote, self._habits), each.data_type, each.labels)
            for each in node.columns.values()
        )

    def _column_meta(self, node: Node) -> dict[str, Labels]:
        """Documentation seldom says that a name is quoted, so a label holds for either reading of it."""
        labelled = [each for each in node.columns.values() if each.labels]
        spellings = (True, None) if self._habits.case == "lower" else (None,)
        return {
            naming.column_name(each.name, each.quote or quoted, self._habits): each.labels
            for quoted in spellings
            for each in labelled
        }

    def _table(self, key: str, node: Node) -> Table:
        labels = self._column_meta(node)
        stored = self._stored(key)
        columns = None if stored is None else tuple(self._columns(stored, labels))
        return Table(
            self._names[key],
            naming.relation_of(node, self._habits),
            columns,
            self._file(node),
            {**node.source_meta, **node.labels},
            node.description or "",
            column_meta=labels if columns is None else {},
        )

    def _stored(self, key: str) -> StoredTable | None:
        found = (catalog.sources.get(key) or catalog.nodes.get(key) for catalog in self._catalogs)
        return next((stored for stored in found if stored and stored.columns), None)

    def _columns(self, stored: StoredTable, labels: Mapping[str, Labels]) -> Iterator[Column]:
        by_any_case = {name.lower().strip('"'): each for name, each in labels.items()}
        for each in sorted(stored.columns.values(), key=lambda column: column.index):
            if self.dialect != "bigquery" or "." not in each.name:  # its catalog also lists the members of structs
                name = self._habits.fold(each.name, True)
                yield Column(name, each.type, labels.get(name) or by_any_case.get(each.name.lower(), {}))

    def _stands_on(self, exposure: Consumer) -> tuple[str, ...]:
        """Through metrics, semantic models and saved queries, to tables and models."""
        between = self._manifest.metrics | self._manifest.semantic_models | self._manifest.saved_queries
        keys = list(exposure.depends_on.nodes)
        for key in keys:
            keys += [under for under in between[key].depends_on.nodes if under not in keys] if key in between else []
        return tuple(sorted({self._names[key] for key in keys if key in self._names}))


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


def _columns_tested(test: Node) -> Iterator[tuple[str, str]]:
    """Unique ids, each with a column that a generic test needs of it."""
    needs = test.depends_on.nodes
    # A test on a source is attached to nothing, and depends on it last.
    tested = test.attached_node or (needs[-1] if needs else None)
    if test.test_metadata is None or tested is None:
        return
    arguments = {"column_name": test.column_name, **test.test_metadata.kwargs}
    for value in map(arguments.get, _COLUMN_ARGUMENTS):
        yield from ((tested, each) for each in (value if isinstance(value, list) else [value]) if isinstance(each, str))
    if test.test_metadata.name.startswith("relationships") and isinstance(field := arguments.get("field"), str):
        yield next((key for key in needs if key != tested), tested), field


def _line_of(yaml: str, model: str, column: str) -> int:
    """Where the column is first named after its model, or 1. The manifest keeps no lines."""
    position = 0
    for pattern in (rf"name:\s*['\"]?{re.escape(model)}\b", rf"(?:name:|field:|-|\[|,)\s*['\"]?{re.escape(column)}\b"):
        if yaml and (found := re.compile(pattern).search(yaml, position)):
            position = found.end()
    return yaml.count("\n", 0, position) + 1
