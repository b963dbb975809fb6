"""Which two trees a revision's diff is between, and their files as text."""

import codecs
import re

from changesets.errors import NotFound, Refused
from changesets.judging.inputs import inputs_in
from changesets.lookup import mirror_of
from changesets.models import ChangeSet, Revision
from changesets.repository.mirror import Mirror
from changesets.repository.reading import LINK_MODE, Entry
from changesets.text import storable
from gates.project.tree import PROJECT_FOLDERS, PROJECT_SUFFIXES

MAX_TEXT_BYTES = 1024 * 1024
_AT_ROOT = [f"{name}.{suffix}" for name in ("redline", "exposures", "policy") for suffix in ("yml", "yaml")]
_LINE_END = re.compile(r"\r\n|\n")


def compare(change_set: ChangeSet, revision: Revision, since: Revision | None = None) -> tuple[str, str]:
    """The tip and its merge with the head, which is what the findings' lines refer to. Raises GitError.

    Since an earlier revision, both heads are merged into that same tip, so that others' commits do not show.
    """
    mirror = mirror_of(change_set.environment)
    judged = inputs_in(revision.run)
    is_live = change_set.is_open and revision.pk == change_set.current_id
    tip = (change_set.environment.tip if is_live else judged and judged.tip) or revision.earlier_tip or revision.head
    mirror.fetch([tip, revision.head])
    old, new = _sides(mirror, tip, revision.head)
    if old == new and not change_set.is_open and revision.earlier_tip:
        # It was merged on the git host before it was last judged.
        tip = revision.earlier_tip
        mirror.fetch([tip])
        old, new = _sides(mirror, tip, revision.head)
    if since:
        mirror.fetch([since.head])
        earlier = mirror.merge(tip, since.head)
        return (earlier, new) if earlier and new != revision.head else (since.head, revision.head)
    return old, new


def editable_file(mirror: Mirror, commit: str, path: str) -> tuple[Entry, bytes]:
    """Only the project's own SQL and YAML: the server's credentials must not rewrite, say, a CI workflow."""
    file = mirror.entry(commit, storable(path))
    if file is None:
        raise NotFound("The branch has no such file.")
    if not is_editable(file):
        raise Refused("Only the project's SQL and YAML files can be edited here.")
    content = mirror.blobs([file.id])[file.id]
    if (text := text_of(content)) is None or text.encode() != content.removeprefix(codecs.BOM_UTF8):
        raise Refused("That file is too large, or is not UTF-8, so edit it in a clone.")
    return file, content


def is_editable(file: Entry) -> bool:
    path = file.path.lower()
    is_declaration = path.endswith(PROJECT_SUFFIXES) and (path.startswith(PROJECT_FOLDERS) or path in _AT_ROOT)
    return file.mode != LINK_MODE and (path.endswith(".sql") or is_declaration)


def text_of(content: bytes) -> str | None:
    """None for what is too large to show, or is not text."""
    return None if len(content) > MAX_TEXT_BYTES or b"\0" in content else content.decode("utf-8-sig", "replace")


def lines_of(content: bytes) -> list[str]:
    lines = _LINE_END.split(text_of(content) or "")
    return lines if lines[-1] else lines[:-1]


def _sides(mirror: Mirror, tip: str, head: str) -> tuple[str, str]:
    if merged := mirror.merge(tip, head):
        return mirror.commits([tip])[tip].tree, merged
    return mirror.merge_base(tip, head) or tip, head
