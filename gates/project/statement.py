"""SQL as its author wrote it, and the way from an offset in it to a place in a file."""

import hashlib
import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache

from gates.report.finding import ExcerptLine, Finding

MAX_CONSTRUCT = 200
MAX_EXCERPT_LINES = 4
MAX_EXCERPT_WIDTH = 200


@dataclass(frozen=True)
class Statement:
    text: str
    file: str
    # For SQL put together from a YAML file: that file's text, and the offset there of each character of `text`.
    source: str | None = None
    origins: tuple[int, ...] = ()
    # True for dbt's compiled SQL, where `file` only names the source.
    compiled: bool = False

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode(errors="surrogatepass")).hexdigest()

    def finding(
        self,
        start: int,
        end: int,
        rule: str,
        message: str,
        instead: str | None = None,
        *,
        model: str | None = None,
        construct: str | None = None,
    ) -> Finding:
        """A finding on `text[start:end]`, which is also the construct unless one is given."""
        start = max(0, min(start, len(self.text)))
        end = max(start, min(end, len(self.text)))
        written = construct or self.text[start:end].strip() or "(nothing)"
        text = self.text
        if self.source is not None and self.origins:
            first = self.origins[min(start, len(self.origins) - 1)]
            text, start, end = self.source, first, max(first, self.origins[max(end - 1, 0)]) + 1
        return finding_in(
            text, self.file, start, end, rule, written, message, instead, model=model, compiled=self.compiled
        )


def finding_in(
    text: str,
    file: str,
    start: int,
    end: int,
    rule: str,
    construct: str,
    message: str,
    instead: str | None = None,
    *,
    model: str | None = None,
    compiled: bool = False,
) -> Finding:
    """A finding on `text[start:end]` of any file, with its excerpt."""
    starts = _line_starts(text)
    line, end_line = bisect_right(starts, start), bisect_right(starts, max(start, end - 1))
    excerpt = []
    for number in range(max(1, line - 1), min(end_line, line + MAX_EXCERPT_LINES - 2) + 1):
        left = starts[number - 1]
        right = starts[number] if number < len(starts) else len(text)
        if right - left > MAX_EXCERPT_WIDTH and number == line:
            left = max(left, start - MAX_EXCERPT_WIDTH // 2)
        shown = text[left : min(right, left + MAX_EXCERPT_WIDTH)].rstrip("\r\n")
        if number >= line:
            first = min(start - left, len(shown)) if number == line else len(shown) - len(shown.lstrip())
            excerpt.append(ExcerptLine(number, shown, first, max(first, min(end - left, len(shown)))))
        elif shown.strip():
            excerpt.append(ExcerptLine(number, shown))
    if len(construct) > MAX_CONSTRUCT:
        construct = construct[: MAX_CONSTRUCT - 1] + "…"
    column, end_column = start - starts[line - 1] + 1, end - starts[end_line - 1] + 1
    return Finding(
        file, line, column, rule, construct, message, instead, model, end_line, end_column, tuple(excerpt), compiled
    )


def line_at(text: str, offset: int) -> int:
    return bisect_right(_line_starts(text), offset)


@lru_cache(maxsize=8)
def _line_starts(text: str) -> list[int]:
    return [0, *(match.end() for match in re.finditer(r"\r\n|\r|\n", text))]
