"""Serves old import paths from a table of old paths to new ones. A new path is imported only when its old one is used.

A module that is gone gets a stand-in, which passes reads and writes on. A module that is still there is loaded as
usual, and asks the table only for the names that it lacks.
"""

import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType, ModuleType
from typing import Any


class Importer:
    def __init__(self, table: Mapping[str, str]) -> None:
        self.table = table
        self.parents = {path[:at] for path in table for at, char in enumerate(path) if char == "."}

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        for name in self.parents & sys.modules.keys():  # the root packages, which are being imported now
            self.watch(sys.modules[name])

    def watch(self, module: ModuleType) -> None:
        module.__class__ = type("module", (_StillThere,), {"_importer": self})

    def new_path(self, path: str) -> str | None:
        start = path
        while start and start not in self.table:
            start = start.rpartition(".")[0]
        return self.table[start] + path[len(start) :] if start else None

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        new = self.new_path(name)
        if new is None and name not in self.parents:
            return None
        if spec := self._real_spec(name, path):
            spec.loader = _WatchingLoader(self, spec.loader)  # type: ignore[assignment]
            return spec
        moved = _module_spec(new) if new else None
        if moved is None and name not in self.parents:
            return None
        # With no module in its place, it was split up, and each of its parts has a row.
        is_package = moved is None or moved.submodule_search_locations is not None
        loader: Any = _StandInLoader(self, moved)
        return ModuleSpec(name, loader, origin=moved.origin if moved else None, is_package=is_package)

    def _real_spec(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        if path is not None:
            return _on_disk(name, path)
        # An editable install may have a finder of its own for the root packages.
        specs = (finder.find_spec(name, None) for finder in sys.meta_path if not isinstance(finder, Importer))
        return next(filter(None, specs), None)

    def look_up(self, module: ModuleType, name: str) -> Any:
        """What `module.name` used to be."""
        old = f"{module.__name__}.{name}"
        new = self.new_path(old)
        folders = vars(module).get("__path__")
        # A submodule that is really there is the import system's to load.
        if not name.startswith("__") and not (folders and _on_disk(old, folders)):
            if folders is not None and self.find_spec(old, folders):
                return import_module(old)
            if new and _module_spec(new):
                return import_module(new)
            if new:
                home, _, new_name = new.rpartition(".")
                if old in self.table or (_module_spec(home) and hasattr(import_module(home), new_name)):
                    return getattr(import_module(home), new_name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")


class _StillThere(ModuleType):
    _importer: Importer

    def __getattr__(self, name: str) -> Any:
        return self._importer.look_up(self, name)


class StandIn(ModuleType):
    """Not the new module itself, in which an old name may by now mean something else."""

    __slots__ = ("_importer", "_moved")
    _importer: Importer
    _moved: ModuleSpec | None

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [each for each in dir(self) if not each.startswith("_")]
        return self._importer.look_up(self, name)

    def __dir__(self) -> list[str]:
        rows = (old.rpartition(".") for old in self._importer.table)
        kept = dir(import_module(self._moved.name)) if self._moved else []
        return sorted({*kept, *(name for module, _, name in rows if module == self.__name__)})

    def __setattr__(self, name: str, value: Any) -> None:
        # The import system sets dunders and submodules. Anything else is a patch, meant for the code that runs.
        if name in StandIn.__slots__ or name.startswith("__") or isinstance(value, StandIn):
            super().__setattr__(name, value)
        else:
            setattr(*self._home_of(name), value)

    def __delattr__(self, name: str) -> None:
        if name in vars(self):
            super().__delattr__(name)
        else:
            delattr(*self._home_of(name))

    def _home_of(self, name: str) -> tuple[ModuleType, str]:
        new = self._importer.new_path(f"{self.__name__}.{name}")
        if new is None:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        home, _, new_name = new.rpartition(".")
        return import_module(home), new_name


class _WatchingLoader:
    """Makes the module, and then hands it back to its own loader."""

    def __init__(self, importer: Importer, loader: Any) -> None:
        self._importer, self._loader = importer, loader

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        spec.loader = self._loader
        module = ModuleType(spec.name)
        self._importer.watch(module)
        return module

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)


class _StandInLoader:
    def __init__(self, importer: Importer, moved: ModuleSpec | None) -> None:
        self._importer, self._moved = importer, moved

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = StandIn(spec.name)
        module._importer, module._moved = self._importer, self._moved
        return module

    def exec_module(self, module: ModuleType) -> None:
        if self._moved:
            module.__doc__ = import_module(self._moved.name).__doc__

    def get_code(self, name: str) -> CodeType | None:
        """For `python -m`."""
        return self._moved.loader.get_code(self._moved.name) if self._moved else None  # type: ignore[union-attr]


def _on_disk(name: str, folders: Sequence[str]) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, folders)
    # A package that moved may leave its folder behind, with only `__pycache__` in it.
    return spec if spec and spec.origin else None


def _module_spec(path: str) -> ModuleSpec | None:
    """None if the path names something in a module, or nothing."""
    parent = path.rpartition(".")[0]
    if not parent:
        return import_module(path).__spec__
    above = _module_spec(parent)
    folders = above.submodule_search_locations if above else None
    return _on_disk(path, folders) if folders else None
