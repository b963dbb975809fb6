"""Finds the engines. This imports none of their libraries."""

import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module

from gates.plane import engines
from gates.plane.engines.plugin import Plugin
from gates.profiles import profiles


@cache
def plugins() -> Mapping[str, Plugin]:
    names = (each.name for each in pkgutil.iter_modules(engines.__path__) if each.ispkg)
    return {name: import_module(f"{engines.__name__}.{name}.plugin").PLUGIN for name in names}


def engine_label(engine: str) -> str:
    """That of the dialect of its name."""
    return profiles()[engine].label if engine in profiles() else engine
