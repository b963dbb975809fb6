"""The time and id of a compile, where they come out in SQL. They differ between any two compiles, and are no change."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from gates.project.dbt.artifacts import Manifest, Metadata, Node
from gates.project.dbt.macros import Macros
from gates.project.dbt.templates import template_of

_CLOCKS = frozenset({"run_started_at", "now", "utcnow", "today"})
_SHIFTS = frozenset({"timedelta", "astimezone"})
# What a time is printed as with no format of the author's.
_PLAIN_FORMATS = ("%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%d")
# How long before its manifest is written a run may have started: at most, and at least.
_LEADS = (timedelta(minutes=30), timedelta())
_DIGITS = {"Y": 4, "f": 6} | dict.fromkeys("ymdHMS", 2)


class Stamps:
    def __init__(self, base: Manifest, head: Manifest) -> None:
        self._macros = Macros(base)
        sides = base.metadata, head.metadata
        self._exact = [(was, now) for was, now in zip(*map(_printed, sides), strict=True) if was and now]
        self._times = [time for side in sides if (time := _written_at(side))]

    def moved(self, code: str, old: Node, new: Node | None) -> str:
        """The base's compiled code, with the head's stamps."""
        for was, now in self._exact:
            code = code.replace(was, now)
        if new is None or code == new.compiled_code or len(self._times) < 2:
            return code
        templates = [template_of(old.raw_code or "")]
        templates += map(self._macros.template, self._macros.called_by(templates[0].words, old.depends_on.macros))
        words = {word for template in templates for word in template.words}
        if words & _CLOCKS:
            formats = sorted({word for word in words if re.search("%[A-Za-z]", word)}, key=len, reverse=True)
            written = f"{old.raw_code}\n{new.raw_code}"
            for each in (*_PLAIN_FORMATS[:2], *formats, _PLAIN_FORMATS[2]):
                code = self._reformatted(code, new.compiled_code or "", each, written, bool(words & _SHIFTS))
        return code

    def _reformatted(self, old: str, new: str, form: str, written: str, shifted: bool) -> str:
        """A stamp is exchanged only where both sides have one, as far apart as the two compiles were."""
        pattern = re.compile(rf"(?<!\d){_pattern(form)}(?!\d)")
        before, after = ([m for m in pattern.finditer(text) if m[0] not in written] for text in (old, new))
        if len(before) != len(after):
            return old
        for was, now in reversed(list(zip(before, after, strict=True))):
            with suppress(ValueError, re.error):
                if self._are_stamps(form, (was[0], now[0]), shifted):
                    old = old[: was.start()] + now[0] + old[was.end() :]
        return old

    def _are_stamps(self, form: str, texts: tuple[str, str], shifted: bool) -> bool:
        found = [_read(text, form) for text in texts]
        earliest, latest = ([_read((time - lead).strftime(form), form) for time in self._times] for lead in _LEADS)
        if shifted:
            return earliest[1] - latest[0] <= found[1] - found[0] <= latest[1] - earliest[0]
        return all(first <= each <= last for first, each, last in zip(earliest, found, latest, strict=True))


def _printed(metadata: Metadata) -> tuple[str | None, str | None]:
    started = metadata.run_started_at
    return metadata.invocation_id, started and started.replace("T", " ")


def _written_at(metadata: Metadata) -> datetime | None:
    """After a partial parse the manifest's `run_started_at` is an earlier run's, but `generated_at` is this one's."""
    with suppress(ValueError):
        return datetime.fromisoformat(metadata.generated_at or metadata.run_started_at or "")
    return None


def _pattern(form: str) -> str:
    def piece(text: str) -> str:
        if not re.fullmatch("%[A-Za-z]", text):
            return re.escape(text)
        return rf"\d{{{_DIGITS[text[1]]}}}" if text[1] in _DIGITS else r"[\w+:-]{1,20}?"

    return "".join(map(piece, re.split("(%[A-Za-z])", form)))


def _read(text: str, form: str) -> datetime:
    return datetime.strptime(text, form).replace(tzinfo=None)
