"""The table of moved names is sound, and only other people's programs need it."""

import ast
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest

from gates.importer import Importer, StandIn
from gates.moved import MOVED

ROOT = Path(__file__).parents[2]
PACKAGES = ("changesets", "console", "gates")
DOTTED = re.compile(rf"(?<![\w./-])(?:{'|'.join(PACKAGES)})(?:[.:]\w+)+")
# These name old paths by design. A released migration is never edited.
EXEMPT = re.compile(r"gates/moved\.py|tests/promises/.*|.*/migrations/0001_.*")


@cache
def is_there(path: str) -> bool:
    """Whether the path leads somewhere without the table."""
    place = ROOT.joinpath(*path.split("."))
    if place.with_suffix(".py").is_file() or (place / "__init__.py").is_file():
        return True
    home, _, name = path.rpartition(".")
    place = place.parent
    is_module = place.with_suffix(".py").is_file() or (place / "__init__.py").is_file()
    names = vars(import_module(home)) if is_module else {}
    # Once an old module has been imported, its package holds a stand-in for it.
    return name in names and not isinstance(names[name], StandIn)


def is_old(path: str, importer: Importer) -> bool:
    parts = path.split(".")
    if importer.new_path(path) is None and path not in importer.parents:
        return False
    starts = (".".join(parts[:end]) for end in range(2, len(parts) + 1))
    missing = next((start for start in starts if not is_there(start)), None)
    if missing is None:
        return False
    above = ROOT.joinpath(*missing.split(".")[:-1])
    return above.is_dir() or above.with_suffix(".py").is_file()  # or else it is an attribute of a class


def paths_in(source: str) -> Iterator[str]:
    nodes = list(ast.walk(ast.parse(source)))
    imported = {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                path = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
                imported[alias.asname or alias.name] = path
                yield path
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name | ast.Attribute):
            if (start := ast.unparse(node.value)) in imported:
                yield f"{imported[start]}.{node.attr}"
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from (each.replace(":", ".") for each in DOTTED.findall(node.value))


def old_paths_in(source: str, table: dict[str, str]) -> set[str]:
    importer = importer_of(tuple(table.items()))
    return {path for path in paths_in(source) if is_old(path, importer)}


@cache
def importer_of(rows: tuple[tuple[str, str], ...]) -> Importer:
    return Importer(dict(rows))


def test_redline_uses_no_old_path():
    files = [file for folder in (*PACKAGES, "tests", "benchmarks", ".ci") for file in (ROOT / folder).rglob("*.py")]
    used = {
        f"{name}: {path}"
        for file in files
        if not EXEMPT.fullmatch(name := file.relative_to(ROOT).as_posix())
        for path in old_paths_in(file.read_text(), MOVED)
    }
    assert not used, "\n".join(sorted(used))


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("import gates.gone", {"gates.gone"}),
        ("from gates import gone", {"gates.gone"}),
        ("from gates.gone import Thing", {"gates.gone.Thing"}),
        ("from gates.moved import OLD", {"gates.moved.OLD"}),
        ("from gates import moved as table; table.OLD", {"gates.moved.OLD"}),
        ("patch('gates.gone:run')", {"gates.gone.run"}),
        ("from gates.moved import MOVED; from gates.importer import Importer; Importer.install", set()),
    ],
)
def test_each_way_to_use_an_old_path_is_noticed(source, found):
    table = {"gates.gone": "gates.moved", "gates.moved.OLD": "gates.moved.MOVED", "gates.importer": "gates.legacy"}
    assert old_paths_in(source, table) == found


def test_an_old_module_is_noticed_after_it_was_imported(monkeypatch):
    monkeypatch.setattr("gates.imported", StandIn("gates.imported"), raising=False)
    assert old_paths_in("import gates.imported", {"gates.imported": "gates.moved"}) == {"gates.imported"}


def test_every_row_leads_straight_to_something():
    assert [new for new in MOVED.values() if not is_there(new)] == []


@pytest.mark.parametrize("package", PACKAGES)
def test_each_root_package_installs_the_table_and_imports_nothing_else(package):
    program = f"""
import sys, {package}
print(*sorted(name for name in sys.modules if name.partition(".")[0] in {PACKAGES}))
assert sys.meta_path[0].table is sys.modules["gates.moved"].MOVED
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert set(ran.stdout.split()) == {package, "gates", "gates.importer", "gates.moved"}
