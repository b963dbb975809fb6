"""Where dbt's packages are in a tree, and whether a manifest was compiled from that tree."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

import yaml

from gates.project.dbt.artifacts import Consumer, File, Manifest, Node
from gates.project.tree import SQL_SUFFIXES, Tree

_PROJECT_FILE = "dbt_project.yml"
_INSTALLED = "dbt_packages"
_DEFINES_A_MACRO = re.compile(r"\{%-?\s*macro\s")
_JINJA_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)


@dataclass(frozen=True)
class _Package:
    name: str
    model_paths: tuple[str, ...]
    macro_paths: tuple[str, ...]


class Files:
    """With no tree, paths are as the manifest gives them and nothing can be checked."""

    def __init__(self, tree: Tree | None, project_dir: str, manifest: Manifest) -> None:
        self._tree, self._manifest = tree, manifest
        self._home = _joined(project_dir)
        self._texts: dict[str, str | None] = {}
        found = {
            _joined(posixpath.dirname(path)): package
            for path, content in (tree.files if tree else {}).items()
            if posixpath.basename(path) == _PROJECT_FILE and _INSTALLED not in path.split("/")
            if (package := _read_package(content))
        }
        self._own = found.get(self._home)
        self.root = self._own.name if self._own else manifest.metadata.project_name
        # A package installed from a folder of this repository is checked like the project itself.
        self._folders = {package.name: folder for folder, package in found.items()}
        self._folders |= {self.root: self._home} if self.root and tree else {}

    def path(self, package: str, file: str) -> str:
        if self._tree is None:
            return file
        return _joined(self._folders.get(package, _joined(self._home, _INSTALLED, package)), file)

    def text(self, path: str) -> str | None:
        if path not in self._texts:
            content = self._tree.read(path) if self._tree else None
            self._texts[path] = None if content is None else _tidy(content.decode(errors="replace"))
        return self._texts[path]

    def content(self, path: str) -> bytes | None:
        return self._tree.read(path) if self._tree else None

    @property
    def project_file(self) -> str:
        return _joined(self._home, _PROJECT_FILE)

    def settings(self, name: str = _PROJECT_FILE) -> dict[str, Any]:
        """A YAML file of the project's folder, such as `dbt_project.yml`. Empty if it is missing or is no map."""
        return settings_in(self.content(_joined(self._home, name)) or b"")

    def of_entry(self, entry: Node | File | Consumer) -> set[str]:
        """The files that an entry of the manifest is made from."""
        package, _, patch = (getattr(entry, "patch_path", None) or "").partition("://")
        own = self.path(entry.package_name, entry.original_file_path)
        return {own, self.path(package, patch)} if patch else {own}

    def settings_files(self) -> set[str]:
        """The project's own settings, and each file that an entry of the manifest is made from."""
        manifest = self._manifest
        entries: list[Node | File | Consumer] = [each for versions in manifest.disabled.values() for each in versions]
        for section in (manifest.nodes, manifest.sources, manifest.exposures, manifest.unit_tests, manifest.functions):
            entries += section.values()
        entries += (*manifest.metrics.values(), *manifest.semantic_models.values(), *manifest.saved_queries.values())
        own = {_joined(self._home, name) for name in (_PROJECT_FILE, "vars.yml", "packages.yml", "dependencies.yml")}
        return own.union(*map(self.of_entry, entries))

    def differences(self) -> Iterator[tuple[str, str]]:
        """Each file that shows the manifest to be of another tree, and how."""
        if self._tree is None:
            return
        manifest = self._manifest
        if self._own is None:
            yield _joined(self._home, _PROJECT_FILE), "is missing, or names no project"
            return
        if manifest.metadata.project_name not in (None, self.root):
            yield _joined(self._home, _PROJECT_FILE), "names another project"
        for node in (*manifest.nodes.values(), *manifest.functions.values()):
            if node.package_name in self._folders and node.original_file_path.endswith((*SQL_SUFFIXES, ".py")):
                # A snapshot's code is only the inside of its block.
                whole = node.resource_type != "snapshot"
                yield from self._compare(node.package_name, node.original_file_path, node.raw_code or "", whole)
        for macro in manifest.macros.values():
            if macro.package_name in self._folders and macro.original_file_path.endswith(SQL_SUFFIXES):
                yield from self._compare(macro.package_name, macro.original_file_path, macro.macro_sql, whole=False)
        yield from self._left_out(self._tree, self._own)

    def _compare(self, package: str, file: str, code: str, whole: bool) -> Iterator[tuple[str, str]]:
        path = self.path(package, file)
        text = self.text(path)
        if text is None:
            if file.endswith(SQL_SUFFIXES):
                yield path, "is in the manifest, but not among the files"
        elif not (_tidy(code) == text if whole else _tidy(code) in text):
            yield path, "differs from what was compiled"

    def in_manifest(self) -> set[str]:
        """The files that hold a node or a macro."""
        manifest = self._manifest
        disabled = (each for versions in manifest.disabled.values() for each in versions)
        return {
            self.path(each.package_name, each.original_file_path)
            for group in (manifest.nodes.values(), manifest.functions.values(), manifest.macros.values(), disabled)
            for each in group
        }

    def is_ignored(self, package: str, path: str) -> bool:
        patterns = (self.text(self.path(package, ".dbtignore")) or "").split()
        return _is_ignored(path.removeprefix(self.path(package, ".")).lstrip("/"), patterns)

    def _left_out(self, tree: Tree, own: _Package) -> Iterator[tuple[str, str]]:
        known = self.in_manifest()
        models, macros = (
            tuple(f"{_joined(self._home, folder)}/" for folder in folders)
            for folders in (own.model_paths, own.macro_paths)
        )
        for path in tree.files:
            if path in known or not path.endswith(SQL_SUFFIXES) or not path.startswith(models + macros):
                continue
            counts = path.startswith(models) or _DEFINES_A_MACRO.search(_JINJA_COMMENT.sub("", self.text(path) or ""))
            if counts and not self.is_ignored(own.name, path):
                yield path, "is not in the manifest"


def _is_ignored(path: str, patterns: list[str]) -> bool:
    """dbt skips hidden and editors' files, and those that `.dbtignore` matches."""
    if posixpath.basename(path).startswith((".", "#", "~")):
        return True
    stems = (pattern.replace("**/", "").strip("/") for pattern in patterns if not pattern.startswith(("#", "!")))
    return any(fnmatchcase(f"/{path}/", f"*/{stem}/*") for stem in stems)


@lru_cache(maxsize=65_536)
def _joined(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def _tidy(code: str) -> str:
    """dbt strips a file's ends, and git may have changed its line ends."""
    return code.replace("\r\n", "\n").removeprefix("\ufeff").strip()


@lru_cache(maxsize=64)
def settings_in(content: bytes) -> dict[str, Any]:
    try:
        settings = yaml.load(content, Loader=yaml.CSafeLoader)
    except (yaml.YAMLError, ValueError):
        return {}
    return settings if isinstance(settings, dict) else {}


def _read_package(content: bytes) -> _Package | None:
    settings = settings_in(content)
    if not isinstance(settings.get("name"), str):
        return None

    def folders(key: str, default: str) -> tuple[str, ...]:
        listed = settings.get(key)
        return tuple(each for each in listed if isinstance(each, str)) if isinstance(listed, list) else (default,)

    return _Package(settings["name"], folders("model-paths", "models"), folders("macro-paths", "macros"))
