"""Which models might read a table, judged by their text alone, so that the others need not be parsed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from gates.project.model import Model

_WORD = re.compile(r"\w+")
_APART = bytes(code if _WORD.match(chr(code)) else ord(" ") for code in range(128)).ljust(256)
# Texts of earlier calls that the index may hold, before it is started afresh.
_STALE_TEXTS = 10_000


@dataclass
class _Index:
    """Kept between calls, since nearly every text is the same the next time."""

    texts: set[str] = field(default_factory=set)
    by_word: dict[str, list[str]] = field(default_factory=dict)


_LATEST = [_Index()]


def words_of(text: str) -> set[str]:
    if text.isascii():  # several times as fast
        return set(text.lower().encode().translate(_APART).decode().split())
    return set(_WORD.findall(text.lower()))


class Mentions:
    def __init__(self, models: Mapping[str, Model]) -> None:
        self._models = models

    def of(self, table: str) -> list[str]:
        """Every model whose SQL has the last part of a table's name in it, and perhaps others."""
        word = max(sorted(words_of(table)), key=len, default=None)
        texts = self._names if word is None else self._index.by_word.get(word, ())
        return sorted(name for text in texts for name in self._names.get(text, ()))

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name, model in self._models.items():
            if model.statement:
                names.setdefault(model.statement.text, []).append(name)
        return names

    @cached_property
    def _index(self) -> _Index:
        if len(_LATEST[0].texts) > len(self._names) + _STALE_TEXTS:
            _LATEST[0] = _Index()
        index = _LATEST[0]
        for text in self._names.keys() - index.texts:
            for word in words_of(text):
                index.by_word.setdefault(word, []).append(text)
            index.texts.add(text)
        return index
