"""Whether a compile read a tree's files. The manifest shows that only for SQL; dbt's parse cache has all checksums."""

import hashlib
import posixpath
from collections.abc import Collection, Iterator

from gates.project.dbt.artifacts import Manifest
from gates.project.dbt.files import Files, settings_in
from gates.project.dbt.folders import FOLDER_KEYS, PROJECT_FILE, DbtFolders
from gates.project.tree import Tree

# The releases of dbt Core 1 whose checksums are known, and the first that surely reads all of a folder's files.
_MINORS = range(5, 13)
_SINCE = {"test-paths": 10, "function-paths": 11}
_SUFFIXES = (".sql", ".yml", ".yaml")


def has_known_checksums(manifest: Manifest) -> bool:
    return _minor(manifest) in _MINORS


def has_checksum(path: str, folders: DbtFolders) -> bool:
    """Of a file that dbt reads. It keeps none of `vars.yml`, for one."""
    return posixpath.basename(path) == PROJECT_FILE or (folders.holds(path) and path.endswith(_SUFFIXES))


def differences(tree: Tree, files: Files, manifest: Manifest, checksums: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each file that shows the compile to be of another tree, and how. For the project and its local packages."""
    groups = (manifest.nodes, manifest.sources, manifest.macros)
    packages = {entry.package_name for group in groups for entry in group.values()}
    made_from = sorted(files.settings_files().union(*map(files.of_entry, manifest.macros.values())))
    for package in sorted(packages | {files.root or ""}):
        if (content := tree.read(project_file := files.path(package, PROJECT_FILE))) is None:
            continue
        folders = tuple(f"{files.path(package, folder)}/" for folder in _folders(content, _minor(manifest)))
        inside = (path for path in tree.files if path.startswith(folders) and _is_parsed(path))
        for path in (project_file, *(path for path in inside if not files.is_ignored(package, path))):
            if not any(checksum in checksums for checksum in _checksums_of(tree.read(path) or b"")):
                yield path, "differs from what was compiled"
        for path in made_from:
            if path.startswith(folders) and _is_parsed(path) and tree.read(path) is None:
                yield path, "is in the manifest, but not among the files"


def _minor(manifest: Manifest) -> int:
    major, minor, *_ = f"{manifest.metadata.dbt_version}.".split(".")
    return int(minor) if major == "1" and minor.isdecimal() and len(minor) < 4 else 0


def _folders(project: bytes, minor: int) -> Iterator[str]:
    settings = settings_in(project)
    for key, default in FOLDER_KEYS.items():
        listed = settings.get(key, [default])
        if minor >= _SINCE.get(key, 0) and isinstance(listed, list):
            yield from (each for each in listed if isinstance(each, str))


def _is_parsed(path: str) -> bool:
    return path.endswith(_SUFFIXES) and "dbt_packages" not in posixpath.dirname(path).split("/")


def _checksums_of(content: bytes) -> Iterator[str]:
    """Releases differ in what they do with white space, and git may have changed the line ends."""
    text = content.decode(errors="replace")
    unix = text.replace("\r\n", "\n")
    forms = (form for whole in (text, unix, unix.replace("\n", "\r\n")) for form in (whole.strip(), whole))
    return (hashlib.sha256(form.encode()).hexdigest() for form in (" ".join(text.split()), *forms))
