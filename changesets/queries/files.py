"""What is in the repository. A role in the environment is enough to read it, as a clone would be."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from changesets.access.actor import Actor
from changesets.access.lookup import find_change_set, find_environment, find_revision, mirror_of
from changesets.actions.common import using_git
from changesets.models import ChangeSet
from changesets.repository.address import is_branch_name
from changesets.repository.mirror import Mirror
from changesets.repository.reading import SUBMODULE_MODE, Entry
from changesets.review.allowed_actions import AllowedActions
from changesets.review.diff_sides import (
    MAX_TEXT_BYTES,
    STRAY_BYTE,
    editable_file,
    exact_text_of,
    is_editable,
    submodule_text,
    text_of,
)
from changesets.review.since import can_compare, changes_since
from changesets.syncing.project_folder import folder_in

# Past this, a diff's remaining files are listed without their text.
MAX_DIFF_BYTES = 8 * 1024 * 1024
MAX_BRANCHES = 200


@dataclass(frozen=True)
class FileChange:
    path: str
    old_path: str
    action: Literal["added", "changed", "removed", "renamed"]
    # Empty on the side where the file does not exist. None if it is not text, or too large.
    old: str | None
    new: str | None
    is_editable: bool
    # Since an earlier revision: that one conflicts with the target branch in this file.
    had_conflict: bool = False

    @property
    def has_stray_bytes(self) -> bool:
        """Such as are not UTF-8. Each is a lone surrogate in the text."""
        return any(STRAY_BYTE.search(text or "") for text in (self.old, self.new))


@dataclass(frozen=True)
class FileText:
    path: str
    text: str
    # To hand back to `edit_file`.
    head: str


@dataclass(frozen=True)
class Branch:
    name: str
    head: str
    subject: str
    author: str
    at: datetime


def files(actor: Actor, change_set_id: str, since: int | None = None) -> list[FileChange]:
    """The whole diff of the current revision, or what changed since an earlier one."""
    change_set = find_change_set(actor, change_set_id)
    mirror = mirror_of(change_set.environment)
    with using_git():
        earlier = None if since is None else find_revision(change_set, since)
        found = changes_since(change_set, earlier)
        differences = found.differences
        texts = _texts(mirror, [entry for each in differences for entry in (each.old, each.new) if entry])
        folder = folder_in(mirror, change_set.environment, change_set.revision.head)
    changes = []
    for each in differences:
        old, new = each.old or each.new, each.new or each.old
        assert old and new
        both: Literal["changed", "renamed"] = "changed" if old.path == new.path else "renamed"
        sides = [texts.get(entry.id) if entry else "" for entry in (each.old, each.new)]
        editable = each.new is not None and sides[1] is not None and is_editable(new, folder)
        action = both if each.old and each.new else "added" if each.new else "removed"
        had_conflict = not each.paths.isdisjoint(found.conflicts)
        before = _with_labels(sides[0], found.labels) if had_conflict and sides[0] else sides[0]
        changes.append(FileChange(new.path, old.path, action, before, sides[1], editable, had_conflict))
    return changes


def can_show_since(actor: Actor, change_set_id: str, since: int) -> bool:
    """If not, `files` gives the whole diff."""
    change_set = find_change_set(actor, change_set_id)
    with using_git():
        return can_compare(change_set, find_revision(change_set, since))


def read_file(actor: Actor, change_set_id: str, path: str) -> FileText:
    """As on the change set's branch, for editing."""
    change_set = find_change_set(actor, change_set_id)
    AllowedActions(actor, change_set).edit.check()
    mirror, head = mirror_of(change_set.environment), change_set.revision.head
    with using_git():
        mirror.fetch([head])
        file, content = editable_file(mirror, head, path, folder_in(mirror, change_set.environment, head))
    return FileText(file.path, text_of(content) or "", head)


def branches(actor: Actor, environment: str) -> list[Branch]:
    """The latest that are not merged and have no open change set, as on the git host now."""
    target = find_environment(actor, environment)
    mirror = mirror_of(target)
    taken = set(target.change_sets.filter(state__in=ChangeSet.OPEN).values_list("branch", flat=True))
    applied = set(target.change_sets.filter(state=ChangeSet.State.APPLIED).values_list("current__head", flat=True))
    with using_git():
        heads = mirror.heads()
        tip = heads.pop(target.branch, None)
        free = {name: head for name, head in heads.items() if name not in taken and head not in applied}
        mirror.fetch({*free.values(), *([tip] if tip else [])})
        unmerged = mirror.not_in(tip, free.values()) if tip else set(free.values())
        commits = mirror.commits(unmerged)
    found = [
        Branch(name, head, commits[head].subject, commits[head].author, commits[head].at)
        for name, head in free.items()
        if head in unmerged and is_branch_name(name)
    ]
    return sorted(found, key=lambda branch: branch.at, reverse=True)[:MAX_BRANCHES]


def _with_labels(text: str, labels: dict[str, str]) -> str:
    for commit, label in labels.items():
        for marker in ("<<<<<<<", ">>>>>>>"):
            text = text.replace(f"{marker} {commit}", f"{marker} {label}")
    return text


def _texts(mirror: Mirror, entries: list[Entry]) -> dict[str, str | None]:
    """By blob id."""
    wanted, room = [], MAX_DIFF_BYTES
    for blob, size in mirror.sizes(entry.id for entry in entries if entry.mode != SUBMODULE_MODE).items():
        if size <= min(MAX_TEXT_BYTES, room):
            wanted.append(blob)
            room -= size
    submodules = {entry.id: submodule_text(entry) for entry in entries if entry.mode == SUBMODULE_MODE}
    return {blob: exact_text_of(content) for blob, content in mirror.blobs(wanted).items()} | submodules
