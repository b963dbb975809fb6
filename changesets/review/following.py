"""Where the line that a comment was made on is now, after edits and renames."""

from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from changesets.access.lookup import mirror_of
from changesets.models import ChangeSet, Comment
from changesets.repository import GitError
from changesets.repository.reading import SUBMODULE_MODE, Entry
from changesets.review.diff_sides import compare, lines_of

# git finds no rename where most lines of a short file were edited. Its words are then compared, up to these sizes.
_MAX_CANDIDATES = 20
_MAX_WORDS = 2_000


@dataclass(frozen=True)
class Position:
    # The file's name in today's diff.
    path: str
    # On the comment's side. None if the line has changed or gone.
    line: int | None = None
    # The line that took its place, if one did.
    replaced_by: int | None = None


class Follower:
    """For the comments of one change set. Raises GitError."""

    def __init__(self, change_set: ChangeSet) -> None:
        self._mirror = mirror_of(change_set.environment)
        self._old, self._new = compare(change_set, change_set.revision)
        self._differences = self._mirror.differences(self._old, self._new)
        self._heads = list(change_set.revisions.values_list("number", "head"))
        self._renames: dict[tuple[str, str], dict[str, str]] = {}

    def position(self, comment: Comment) -> Position:
        is_old = comment.side == Comment.Side.OLD
        entry = self._entry(comment.path, is_old)
        with suppress(GitError):
            entry = entry or self._renamed(comment, is_old)
        if entry is None:
            return Position(comment.path)
        shown = next((each.new for each in self._differences if is_old and each.old == entry), None) or entry
        if entry.id == comment.blob:
            return Position(shown.path, comment.line)
        with suppress(GitError):
            self._mirror.fetch([comment.revision.head])
            if comment.line and entry.mode != SUBMODULE_MODE:
                return Position(shown.path, *_moved(comment.line, self._lines(comment.blob), self._lines(entry.id)))
        return Position(shown.path)

    def _entry(self, path: str, is_old: bool) -> Entry | None:
        sides = (each.old if is_old else each.new for each in self._differences)
        changed = next((entry for entry in sides if entry and entry.path == path), None)
        return changed or self._mirror.entry(self._old if is_old else self._new, path)

    def _renamed(self, comment: Comment, is_old: bool) -> Entry | None:
        """Revision by revision, since a file may be renamed in one and rewritten in the next."""
        revision, path = comment.revision, comment.path
        later = [head for number, head in self._heads if number >= revision.number]
        commits = [revision.earlier_tip or revision.head] if is_old else later
        self._mirror.fetch(commits)
        for step in pairwise([*commits, self._old if is_old else self._new]):
            if step not in self._renames:
                pairs = ((each.old, each.new) for each in self._mirror.differences(*step))
                self._renames[step] = {old.path: new.path for old, new in pairs if old and new}
            path = self._renames[step].get(path, path)
        return self._entry(path, is_old) or (None if is_old else self._most_alike(comment))

    def _most_alike(self, comment: Comment) -> Entry | None:
        """Of the files that have appeared since."""
        since = self._mirror.differences(comment.revision.head, self._new)
        appeared = {each.new for each in since if each.old is None}
        added = [each.new for each in self._differences if each.new and each.new in appeared]
        files = [entry for entry in added if entry.mode != SUBMODULE_MODE][:_MAX_CANDIDATES]
        words = self._words(comment.blob)
        likeness = {entry: SequenceMatcher(None, words, self._words(entry.id)).ratio() for entry in files}
        return max((entry for entry in files if likeness[entry] >= 0.5), key=likeness.__getitem__, default=None)

    def _lines(self, blob: str) -> list[str]:
        return lines_of(self._mirror.blobs([blob])[blob])

    def _words(self, blob: str) -> list[str]:
        return " ".join(self._lines(blob)).split()[:_MAX_WORDS]


def _moved(line: int, old: list[str], new: list[str]) -> tuple[int | None, int | None]:
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if start < line <= end and tag != "delete":
            now = min(line - start + new_start, new_end)
            return (now, None) if tag == "equal" else (None, now)
    return None, None
