"""Which two trees a revision's diff is between, and their files as text."""

import codecs
import re

from changesets.access.lookup import mirror_of
from changesets.errors import NotFound, Refused
from changesets.judging.inputs import inputs_in
from changesets.models import ChangeSet, Revision
from changesets.repository.folders import TOP
from changesets.repository.mirror import Mirror
from changesets.repository.reading import LINK_MODE, SUBMODULE_MODE, Entry
from changesets.storage.text import storable
from gates.project.tree import PROJECT_FOLDERS, PROJECT_SUFFIXES, SQL_SUFFIXES

MAX_TEXT_BYTES = 1024 * 1024
_AT_ROOT = [f"{name}.{suffix}" for name in ("redline", "exposures", "policy") for suffix in ("yml", "yaml")]
# The line ends that findings count by.
LINE_END = re.compile(r"\r\n|\r|\n")
STRAY_BYTE = re.compile("[\udc80-\udcff]")


def compare(change_set: ChangeSet, revision: Revision, since: Revision | None = None) -> tuple[str, str]:
    """The tip and its merge with the head, which is what the findings' lines refer to. Raises GitError.

    Since an earlier revision, the old side is that one's merge with the same tip, conflicts and all.
    """
    mirror = mirror_of(change_set.environment)
    base, new = _sides(change_set, revision)
    if since:
        mirror.fetch([since.head])
        if merged := mirror.merge_with_conflicts(base, since.head):
            return merged[0], new
    return mirror.commits([base])[base].tree, new


def base_of(change_set: ChangeSet, revision: Revision) -> str:
    """The commit on the old side of the diff: the tip or, in a conflict, where the branch left it."""
    return _sides(change_set, revision)[0]


def editable_file(mirror: Mirror, commit: str, path: str, folder: str = TOP) -> tuple[Entry, bytes]:
    """Only the project's own SQL and YAML: the server's credentials must not rewrite, say, a CI workflow."""
    file = mirror.entry(commit, storable(path))
    if file is None:
        raise NotFound("The branch has no such file.")
    if not is_editable(file, folder):
        raise Refused("Only the project's SQL and YAML files can be edited here.")
    content = mirror.blobs([file.id])[file.id]
    if (text := text_of(content)) is None or text.encode() != content.removeprefix(codecs.BOM_UTF8):
        raise Refused("That file is too large, or is not UTF-8, so edit it in a clone.")
    return file, content


def is_editable(file: Entry, folder: str = TOP) -> bool:
    prefix = "" if folder == TOP else f"{folder}/"
    if not file.path.startswith(prefix):
        return False
    path = file.path.removeprefix(prefix).lower()
    is_declaration = path.endswith(PROJECT_SUFFIXES) and (path.startswith(PROJECT_FOLDERS) or path in _AT_ROOT)
    return file.mode not in (LINK_MODE, SUBMODULE_MODE) and (path.endswith(SQL_SUFFIXES) or is_declaration)


def text_of(content: bytes) -> str | None:
    """None for what is too large to show, or is not text."""
    return None if len(content) > MAX_TEXT_BYTES or b"\0" in content else content.decode("utf-8-sig", "replace")


def exact_text_of(content: bytes) -> str | None:
    """Bytes that are not UTF-8 become lone surrogates, so that two of them never read alike."""
    return text_of(content) and content.decode("utf-8-sig", "surrogateescape")


def lines_of(content: bytes) -> list[str]:
    lines = LINE_END.split(exact_text_of(content) or "")
    return lines if lines[-1] else lines[:-1]


def readable(text: str) -> str:
    """With each byte that is not UTF-8 read as Windows-1252, the commonest source of them."""
    return STRAY_BYTE.sub(lambda found: found[0].encode(errors="surrogateescape").decode("cp1252", "replace"), text)


def submodule_text(entry: Entry) -> str:
    return f"Submodule at commit {entry.id}\n"


def _sides(change_set: ChangeSet, revision: Revision) -> tuple[str, str]:
    mirror, head = mirror_of(change_set.environment), revision.head
    judged = inputs_in(revision.run)
    is_live = change_set.is_open and revision.pk == change_set.current_id
    tip = (change_set.environment.tip if is_live else judged and judged.tip) or revision.earlier_tip or head
    mirror.fetch([tip, head])
    merged = mirror.merge(tip, head)
    if not is_live and revision.earlier_tip and merged == mirror.commits([tip])[tip].tree:
        # It was merged on the git host before it was last judged.
        tip = revision.earlier_tip
        mirror.fetch([tip])
        merged = mirror.merge(tip, head)
    return (tip, merged) if merged else (mirror.merge_base(tip, head) or tip, head)
