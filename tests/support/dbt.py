"""dbt's artifacts, written as dbt writes them, for a small project given as files."""

import json
import re

from gates.project.proposal import Artifacts
from gates.project.tree import Tree
from tests.support.projects import as_bytes

MODELS = {
    "stg_orders": "select id as order_id, amount, status from {{ source('raw', 'orders') }}",
    "paid": "select * from {{ ref('stg_orders') }} where status = 'paid'",
    "revenue": "select sum(amount) as total from {{ ref('paid') }}",
}
_QUOTES = {"snowflake": "", "bigquery": "`", "databricks": "`"}


class DbtProject:
    """Edit `manifest` and `catalog` as dicts; `artifacts()` and `tree()` give them as Redline gets them."""

    def __init__(self, models=None, adapter="postgres", database="warehouse", schema="prod", version=12):
        self.adapter, self.database, self.schema = adapter, database, schema
        self.files = {"redline.yml": "version: 1\ndbt: {}\n", "dbt_project.yml": "name: shop\n"}
        metadata = {"dbt_schema_version": f"https://schemas.getdbt.com/dbt/manifest/v{version}.json"}
        self.manifest = {"metadata": metadata | {"adapter_type": adapter, "project_name": "shop"}}
        self.manifest |= {"nodes": {}, "sources": {}, "macros": {}, "exposures": {}, "disabled": {}}
        self.catalog = {"metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/catalog/v1.json"}}
        self.catalog |= {"nodes": {}, "sources": {}}
        self.source("orders", {"id": "bigint", "amount": "numeric", "status": "text"})
        for name, code in (MODELS | (models or {})).items():
            self.model(name, code)

    def relation(self, schema, name):
        quote = _QUOTES.get(self.adapter, '"')
        return ".".join(f"{quote}{part}{quote}" for part in (self.database, schema, name))

    def source(self, name, columns, schema="raw", **keys):
        key = f"source.shop.raw.{name}"
        node = {"source_name": "raw", "identifier": name, "unrendered_schema": schema, **keys}
        self.manifest["sources"][key] = self._node("source", name, schema, "models/sources.yml", node)
        self.stored("sources", key, columns)
        return self.manifest["sources"][key]

    def stored(self, part, key, columns):
        names = [name.upper() if self.adapter == "snowflake" and name.islower() else name for name in columns]
        listed = [{"name": name, "type": kind} for name, kind in zip(names, columns.values(), strict=True)]
        self.catalog[part][key] = {"columns": {each["name"]: each | {"index": n} for n, each in enumerate(listed)}}

    def model(self, name, code, kind="model", package="shop", **keys):
        file = keys.pop("file", name)
        key, path = f"{kind}.{package}.{file}", f"models/{file}.sql"
        compiled = re.sub(r"\{\{ source\('raw', '(\w+)'\) \}\}", lambda found: self.relation("raw", found[1]), code)
        compiled = re.sub(r"\{\{ ref\('(\w+)'\) \}\}", lambda found: self.relation(self.schema, found[1]), compiled)
        node = {"raw_code": code, "compiled_code": compiled, "package_name": package, "alias": file, **keys}
        self.manifest["nodes"][key] = self._node(kind, name, self.schema, path, node)
        if package == "shop":
            self.files[path] = f"{code}\n"
        return self.manifest["nodes"][key]

    def test(self, name, model, needs=(), **arguments):
        node = {"attached_node": f"model.shop.{model}", "depends_on": {"nodes": [*needs, f"model.shop.{model}"]}}
        node |= {"test_metadata": {"name": name, "kwargs": arguments}}
        self.manifest["nodes"][f"test.shop.{name}"] = self._node("test", name, "audit", "models/schema.yml", node)

    def artifacts(self, catalog=True):
        return Artifacts(json.dumps(self.manifest).encode(), json.dumps(self.catalog).encode() if catalog else None)

    def tree(self):
        return Tree({path: as_bytes(content) for path, content in self.files.items()})

    def _node(self, kind, name, schema, path, keys):
        node = {"resource_type": kind, "name": name, "package_name": "shop", "original_file_path": path}
        node |= {"database": self.database, "schema": schema, "config": {"materialized": "table"}}
        return node | {"relation_name": self.relation(schema, keys.get("alias", name))} | keys
