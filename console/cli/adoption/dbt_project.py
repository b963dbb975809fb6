"""What `rl init` needs of a dbt project, which need not have been compiled."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from console.cli.adoption.dbt_profile import Target, read_yaml, rendered
from gates.errors import PlainError
from gates.project.dbt.artifacts import load_manifest

# A source's database, if it names one, and its schema.
Place = tuple[str | None, str]


class DbtProject:
    def __init__(self, root: Path) -> None:
        self._root, self._keys = root, read_yaml(root / "dbt_project.yml")
        self.profile = self._keys.get("profile")
        self._target_dir = rendered(self._keys.get("target-path", "target"), "The `target-path` of dbt_project.yml")
        # For `dbt:` in redline.yml.
        self.settings = {} if self._target_dir == "target" else {"target_dir": self._target_dir}

    def source_schemas(self, target: Target, note: Callable[[str], None]) -> list[Place]:
        """Those in its YAML files. What only dbt can work out, as a package's sources, comes from a manifest."""
        places: list[Place] = []
        declared, unknown = set(), {}
        for file, source in self._sources():
            name = str(source.get("name"))
            value = partial(
                rendered, what=f"The source {name} in {file}", var=self._variable, target=_TargetNames(target)
            )
            try:
                database = source.get("database")
                places.append((value(database) if database else None, value(source.get("schema") or name)))
                declared.add(name)
            except PlainError as error:
                unknown[name] = str(error)
        manifest = self._root / self._target_dir / "manifest.json"
        with suppress(OSError, PlainError):
            for node in load_manifest(manifest.read_bytes()).sources.values():
                is_own = node.package_name == self._keys.get("name")
                if node.schema_name and not (is_own and node.source_name in declared):
                    places.append((node.database if node.unrendered_database else None, node.schema_name))
                    unknown.pop(node.source_name, None)
        for why in unknown.values():
            note(f"{why} Add its schema to `sources` in plane.yml.")
        if not manifest.exists() and any((self._root / name).exists() for name in ("packages.yml", "dependencies.yml")):
            note("If a package declares sources, add their schemas to `sources` in plane.yml.")
        return list(dict.fromkeys(places))

    def _sources(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        for kind in ("model", "seed", "snapshot", "macro"):
            folders = self._keys.get(f"{kind}-paths")
            for folder in folders if isinstance(folders, list) else [f"{kind}s"]:
                files = (path for path in (self._root / str(folder)).rglob("*.y*ml") if path.is_file())
                for file in sorted(files):
                    listed = read_yaml(file).get("sources")
                    sources = (each for each in listed if isinstance(each, dict)) if isinstance(listed, list) else ()
                    yield from ((Path(os.path.relpath(file, self._root)), each) for each in sources)

    def _variable(self, name: str, *default: object) -> str:
        variables = self._keys.get("vars") or {}
        own = variables.get(self._keys.get("name")) or {}
        return rendered({**dict.fromkeys([name] * len(default), *default), **variables, **own}[name], f"The var {name}")


class _TargetNames:
    """`target` in Jinja, with no credential."""

    def __init__(self, target: Target) -> None:
        self.name, self.type, self._target = target.name, target.adapter, target

    @property
    def schema(self) -> str:
        return rendered(self._target.keys.get("schema", "main"), "The target's `schema`")

    @property
    def database(self) -> str:
        return database_of(self._target)

    dbname = database


def database_of(target: Target) -> str:
    """DuckDB names a database after its file."""
    keys = target.keys
    if named := keys.get("dbname") or keys.get("database"):
        return rendered(named, "The target's database")
    return Path(rendered(keys.get("path", "memory"), "The target's `path`").partition("?")[0]).stem
