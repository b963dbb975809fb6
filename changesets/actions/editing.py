"""Editing a file without a clone."""

import codecs

from changesets.actions.common import person_of, using_git
from changesets.actor import Actor
from changesets.comparison import MAX_TEXT_BYTES, editable_file
from changesets.errors import Invalid, Refused
from changesets.life_cycle import add_revision
from changesets.lookup import find_change_set, mirror_of
from changesets.models import ChangeSet
from changesets.offers import Offers
from changesets.sync import observe
from changesets.text import checked_text, storable
from changesets.writing import audit, locked_change_set

NEWER_COMMIT = "The branch has a newer commit than the one you edited, so nothing was saved."


def edit_file(
    actor: Actor, change_set_id: str, path: str, text: str, expected_head: str, message: str = ""
) -> ChangeSet:
    """Commit to the change set's branch, and only on top of `expected_head`."""
    change_set = find_change_set(actor, change_set_id)
    Offers(actor, change_set).edit.check()
    message = checked_text(message, "message", 2000, required=False)
    mirror = mirror_of(change_set.environment)
    with using_git():
        if observe(change_set.environment, [change_set.pk]).get(change_set.branch) != expected_head:
            raise Refused(NEWER_COMMIT)
        # The server's account may be let past the host's protection of it, and the author not.
        if mirror.is_default(change_set.branch):
            raise Refused("This is the repository's default branch, so edit it in a clone.")
        mirror.fetch([expected_head])
        file, old = editable_file(mirror, expected_head, path)
        new = _saved_like(old, storable(text))
        if new == old:
            raise Invalid("The file is unchanged.", "text")
        if len(new) > MAX_TEXT_BYTES:
            raise Invalid(f"A file edited here holds at most {MAX_TEXT_BYTES >> 20} MB.", "text")
        tree = mirror.with_file(expected_head, file, new)
        commit = mirror.commit(tree, [expected_head], f"{message or f'Edit {file.path}'}\n", person_of(actor.account))
        if not mirror.push(commit, change_set.branch, expected_head):
            raise Refused(NEWER_COMMIT)
        head = mirror.commits([commit])[commit]
    with locked_change_set(change_set) as change_set:
        audit(actor, "change_set.edited", change_set, path=file.path, head=commit)
        if change_set.is_open and change_set.revision.head == expected_head:
            add_revision(actor, change_set, head, change_set.environment.tip)
    return change_set


def _saved_like(old: bytes, text: str) -> bytes:
    """A browser sends CRLF whatever the file had, so the file's own line ends and byte-order mark are put back."""
    content = text.removeprefix("\ufeff").replace("\r\n", "\n").encode()
    if old.endswith(b"\n") and not content.endswith(b"\n"):
        content += b"\n"
    if 2 * old.count(b"\r\n") > old.count(b"\n"):
        content = content.replace(b"\n", b"\r\n")
    return codecs.BOM_UTF8 + content if old.startswith(codecs.BOM_UTF8) else content
