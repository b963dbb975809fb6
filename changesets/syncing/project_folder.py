"""Which folder holds an environment's project. Where none does, nothing is judged, and nothing passes."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from typing import Any, cast

from changesets.errors import Invalid
from changesets.models import Environment
from changesets.repository.folders import MARKS, TOP, follow, from_top, has_project, project_folders
from changesets.repository.mirror import Mirror, MissingCommit
from changesets.storage.text import checked_line
from gates.errors import PlainError
from gates.report.document import Report
from gates.report.finding import Finding

_LISTED = 5


class NoProject(PlainError):
    def __init__(self, message: str, instead: str) -> None:
        super().__init__(f"{message} {instead}")
        self.finding = Finding(MARKS[0], 1, 1, "unreadable", MARKS[0], message, instead)


def chosen_folder(mirror: Mirror, tip: str, given: str, present: str = "") -> str:
    """For an admin's setting. With none given: the `present` one if it still has a project, else the only one."""
    if given := checked_line(given, "folder", 1000, required=False):
        folder = posixpath.normpath(given.strip("/") or TOP)
        if has_project(mirror, tip, folder):
            return folder
        others = project_folders(mirror, tip)
        hint = f"The branch has one in {_listed(others)}." if others else "The branch has none anywhere."
        raise Invalid(f"There is no redline.yml in {_listed([folder])}. {hint}", "folder")
    if present and has_project(mirror, tip, present):
        return present
    found = project_folders(mirror, tip)
    if not found:
        raise Invalid("The branch has no redline.yml. Run `rl init` in a clone, then commit and push.", "branch")
    if len(found) > 1:
        remedy = "Name the project's folder, in the form or with --folder."
        raise Invalid(f"The branch has a redline.yml in {_listed(found)}. {remedy}", "folder")
    return found[0]


def folder_after(mirror: Mirror, environment: Environment, tip: str) -> str:
    """What to store when the branch moves to this commit. While the project is missing, the last known."""
    if not environment.folder:
        return _obvious(mirror, tip) or ""
    if environment.tip and not has_project(mirror, tip, environment.folder):
        with suppress(MissingCommit):
            mirror.fetch([environment.tip])
            return follow(mirror, environment.folder, environment.tip, tip) or environment.folder
    return environment.folder


def folder_of_tip(mirror: Mirror, environment: Environment, tip: str) -> str:
    """Raises NoProject."""
    folder = environment.folder or _obvious(mirror, tip)
    if folder and has_project(mirror, tip, folder):
        return folder
    setting = f"An admin of the server names the project's folder: `rl admin env set {environment.name} --folder DIR`."
    others = project_folders(mirror, tip)
    if not folder and others:
        raise NoProject(f"The environment's branch has a redline.yml in {_listed(others)}.", setting)
    where = f" in {_listed([folder])}" if folder else ""
    adding = "Add the file, in a change set if you like: `rl init` writes one."
    raise NoProject(f"The environment's branch has no redline.yml{where}.", f"{adding} {setting}" if others else adding)


def folders_of_change(mirror: Mirror, environment: Environment, tip: str, changed: str) -> tuple[str, str]:
    """On the tip, and in a tree that is to replace it, which may move the project or bring it. Raises NoProject."""
    try:
        old = folder_of_tip(mirror, environment, tip)
    except NoProject:
        # Which of several projects is meant is for an admin to say, not an author.
        may_mend = environment.folder or not project_folders(mirror, tip)
        if may_mend and (new := follow(mirror, environment.folder or TOP, tip, changed)):
            return environment.folder or TOP, new
        raise
    if new := follow(mirror, old, tip, changed):
        return old, new
    raise NoProject(
        f"This change takes redline.yml out of {_listed([old])}, and gives the project no single new place.",
        "Keep the file. To move the project, move it with the file, and add no other redline.yml in that change.",
    )


def folder_in(mirror: Mirror, environment: Environment, commit: str) -> str:
    """In a commit of any branch, or where the project ought to be."""
    with suppress(NoProject):
        if environment.tip and not has_project(mirror, commit, environment.folder or TOP):
            mirror.fetch([environment.tip])
            return folders_of_change(mirror, environment, environment.tip, commit)[1]
    return environment.folder or TOP


def with_paths_from_top(report: Report, folder: str) -> Report:
    """The gates name files from the project's folder. Diffs, links and git hosts name them from the top."""
    return report if folder in ("", TOP) else cast(Report, _moved(report, folder))


def _moved(value: Any, folder: str) -> Any:
    if type(value) is tuple:
        return tuple(_moved(each, folder) for each in value)
    if is_dataclass(value) and not isinstance(value, type):
        parts = {field.name: _moved(getattr(value, field.name), folder) for field in fields(value)}
        return replace(value, **parts | ({"file": from_top(folder, parts["file"])} if "file" in parts else {}))
    return value


def _obvious(mirror: Mirror, tip: str) -> str | None:
    """For an environment from before folders were kept, which read the top."""
    if has_project(mirror, tip, TOP):
        return TOP
    found = project_folders(mirror, tip)
    return found[0] if len(found) == 1 else None


def _listed(folders: Sequence[str]) -> str:
    names = ["the top folder (.)" if folder == TOP else folder for folder in folders[:_LISTED]]
    *first, last = names + [f"{len(folders) - _LISTED} more"] * (len(folders) > _LISTED)
    return f"{', '.join(first)} and {last}" if first else last
