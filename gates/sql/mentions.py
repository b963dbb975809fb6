"""Which models might read a table, judged by their text alone, so that the others need not be parsed."""

import re
from collections.abc import Mapping
from functools import cached_property, lru_cache

from gates.project.model import Model

_WORD = re.compile(r"\w+")
# A few searches of every text are cheaper than an index of them.
_SEARCHES_BEFORE_INDEX = 24


class Mentions:
    def __init__(self, models: Mapping[str, Model]) -> None:
        self._models = models
        self._searches = 0

    def of(self, table: str) -> list[str]:
        """Every model whose SQL has the last part of a table's name in it, and perhaps others."""
        word = max(_WORD.findall(table.lower()), key=len, default="")
        self._searches += 1
        if word and self._searches > _SEARCHES_BEFORE_INDEX:
            return self._index.get(word, [])
        return [name for name, text in self._texts if word in text and (not word or word in _words(text))]

    @cached_property
    def _texts(self) -> list[tuple[str, str]]:
        return [(name, model.statement.text.lower()) for name, model in self._models.items() if model.statement]

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for name, text in self._texts:
            for word in _words(text):
                index.setdefault(word, []).append(name)
        return index


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text))
