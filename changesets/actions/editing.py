"""Editing a file without a clone."""

import codecs
from pathlib import PurePosixPath

from changesets.access.actor import Actor
from changesets.access.lookup import find_change_set, mirror_of
from changesets.actions.common import person_of, using_git
from changesets.errors import Invalid, NotFound, Refused
from changesets.models import ChangeSet
from changesets.repository.failures import PushRefused
from changesets.repository.mirror import Mirror
from changesets.review.allowed_actions import AllowedActions
from changesets.review.diff_sides import MAX_TEXT_BYTES, editable_file
from changesets.review.life_cycle import add_revision
from changesets.storage.text import checked_text, storable
from changesets.storage.writing import audit, locked_change_set
from changesets.syncing.project_folder import folder_in
from changesets.syncing.sync import observe

NEWER_COMMIT = "The branch has a newer commit than the one you edited, so nothing was saved."
BRANCH_GONE = "The branch is no longer in the repository, so nothing was saved. Push it again first."
PUSH_REFUSED = (
    "The git host refused the push to this branch, so nothing was saved. "
    "Edit the file in a clone, or have the branch's protection let the server's account push to it."
)
WOULD_VOID = "The change set was approved while you were editing, so nothing was saved. Save again to void that."


def edit_file(
    actor: Actor,
    change_set_id: str,
    path: str,
    text: str,
    expected_head: str,
    message: str = "",
    *,
    removed_after: str = "",
    may_void: bool = True,
) -> ChangeSet:
    """Commit to the change set's branch, and only on top of `expected_head`.

    To put back a file that is gone, `removed_after` is the head of a revision that had it.
    """
    change_set = find_change_set(actor, change_set_id)
    offers = AllowedActions(actor, change_set)
    offers.edit.check()
    message = checked_text(message, "message", 2000, required=False)
    mirror = mirror_of(change_set.environment)
    with using_git():
        if (now := observe(change_set.environment, [change_set.pk]).get(change_set.branch)) != expected_head:
            raise Refused(NEWER_COMMIT if now else BRANCH_GONE)
        # The server's account may be let past the host's protection of it, and the author not.
        if mirror.is_default(change_set.branch):
            raise Refused("This is the repository's default branch, so edit it in a clone.")
        mirror.fetch([expected_head])
        if removed_after:
            _check_removed(mirror, change_set, path, removed_after, expected_head)
        folder = folder_in(mirror, change_set.environment, expected_head)
        file, old = editable_file(mirror, removed_after or expected_head, path, folder)
        new = _saved_like(old, storable(text))
        if new == old and not removed_after:
            raise Invalid("The file is unchanged.", "text")
        if len(new) > MAX_TEXT_BYTES:
            raise Invalid(f"A file edited here holds at most {MAX_TEXT_BYTES >> 20} MB.", "text")
        if not may_void and offers.approvals.standing:
            raise Refused(WOULD_VOID)
        tree = mirror.with_file(expected_head, file, new)
        commit = mirror.commit(tree, [expected_head], f"{message or f'Edit {file.path}'}\n", person_of(actor.account))
        try:
            if not mirror.push(commit, change_set.branch, expected_head):
                raise Refused(NEWER_COMMIT)
        except PushRefused:
            raise Refused(PUSH_REFUSED) from None
        head = mirror.commits([commit])[commit]
    with locked_change_set(change_set) as change_set:
        audit(actor, "change_set.edited", change_set, path=file.path, head=commit)
        if change_set.is_open and change_set.revision.head == expected_head:
            add_revision(actor, change_set, head, change_set.environment.tip)
    return change_set


def check_head(change_set: ChangeSet, head: str) -> None:
    """A commit that a form or an address names is given to git only if it is one of the change set's own."""
    if not change_set.revisions.filter(head=storable(head)).exists():
        raise NotFound("This change set has no revision with that commit.")


def _check_removed(mirror: Mirror, change_set: ChangeSet, path: str, earlier: str, head: str) -> None:
    check_head(change_set, earlier)
    mirror.fetch([earlier])
    # git would drop a folder of the file's name, or a file of its folder's name, without a word.
    folders = [str(folder) for folder in PurePosixPath(path).parents]
    if mirror.entries(head, path) or any(mirror.entry(head, folder) for folder in folders):
        raise Refused("Something else has taken the file's place on the branch, so put it back in a clone.")


def _saved_like(old: bytes, text: str) -> bytes:
    """A browser sends CRLF whatever the file had, so the file's own line ends and byte-order mark are put back."""
    content = text.removeprefix("\ufeff").replace("\r\n", "\n").encode()
    if old.endswith(b"\n") and not content.endswith(b"\n"):
        content += b"\n"
    if 2 * old.count(b"\r\n") > old.count(b"\n"):
        content = content.replace(b"\n", b"\r\n")
    return codecs.BOM_UTF8 + content if old.startswith(codecs.BOM_UTF8) else content
