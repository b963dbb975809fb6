"""Small projects over the shop's catalog and data, as trees, projects and folders."""

from pathlib import Path

import yaml

from gates.project.reader import read_project
from gates.project.tree import Tree

DATA = Path(__file__).parents[1] / "data"
SHOP = DATA / "shop"


def cases(suite):
    return yaml.safe_load((DATA / "cases" / f"{suite}.yml").read_text(encoding="utf-8"))


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False)).encode()


def shop_files(models=None, files=None, **settings):
    """`models` maps a name in `marts` to its SQL, or to an asset's keys with the SQL text under `sql`."""
    made = {"redline.yml": {"version": 1, **settings}, "catalog/raw.yml": (SHOP / "catalog.yml").read_bytes()}
    assets = []
    for name, model in (models or {}).items():
        keys = {"sql": model} if isinstance(model, str) else model
        made[f"pipelines/p/{name}.sql"] = keys["sql"]
        assets.append({"name": f"marts.{name}", **keys, "sql": f"{name}.sql"})
    made["pipelines/p/pipeline.yml"] = {"assets": assets}
    return {path: as_bytes(content) for path, content in (made | (files or {})).items() if content is not None}


def shop_tree(models=None, files=None, **settings):
    return Tree(shop_files(models, files, **settings))


def shop_project(models=None, files=None, **settings):
    return read_project(shop_tree(models, files, **settings))


def plane_file(*engines):
    return {
        "engines": {engine: {"managed": True} if engine == "postgres" else {} for engine in engines},
        "sources": {schema: {"files": str(SHOP / schema)} for schema in ("raw", "hr")},
    }


def write_files(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(as_bytes(content))
