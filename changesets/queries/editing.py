"""A file as the editor needs it: as it was opened, as it is now, and as it was judged."""

from dataclasses import dataclass

from changesets.access.actor import Actor
from changesets.access.lookup import find_change_set, mirror_of
from changesets.actions.common import using_git
from changesets.actions.editing import check_head
from changesets.queries.files import FileText
from changesets.repository.mirror import Mirror
from changesets.review.allowed_actions import AllowedActions
from changesets.review.diff_sides import compare, editable_file, text_of
from changesets.syncing.project_folder import folder_in


@dataclass(frozen=True)
class Version:
    """What has become of a file in another commit or tree."""

    path: str
    # None if the file is gone.
    text: str | None


def opened_file(actor: Actor, change_set_id: str, path: str, head: str) -> FileText:
    """As in the revision with that head, which need not be the latest."""
    change_set = find_change_set(actor, change_set_id)
    AllowedActions(actor, change_set).edit.check()
    check_head(change_set, head)
    mirror = mirror_of(change_set.environment)
    with using_git():
        mirror.fetch([head])
        file, content = editable_file(mirror, head, path, folder_in(mirror, change_set.environment, head))
    return FileText(file.path, text_of(content) or "", head)


def on_branch(actor: Actor, change_set_id: str, file: FileText, head: str) -> Version:
    """An opened file, in the revision with that head."""
    change_set = find_change_set(actor, change_set_id)
    check_head(change_set, head)
    mirror = mirror_of(change_set.environment)
    with using_git():
        mirror.fetch([head])
        return _followed(mirror, file, head)


def as_judged(actor: Actor, change_set_id: str, file: FileText) -> Version:
    """An opened file, in the merge with the target branch that the findings refer to."""
    change_set = find_change_set(actor, change_set_id)
    with using_git():
        return _followed(mirror_of(change_set.environment), file, compare(change_set, change_set.revision)[1])


def _followed(mirror: Mirror, file: FileText, later: str) -> Version:
    for each in mirror.differences(file.head, later):
        if each.old and each.old.path == file.path:
            if each.new is None:
                return Version(file.path, None)
            return Version(each.new.path, text_of(mirror.read(later, each.new.path) or b"") or "")
    return Version(file.path, file.text)
