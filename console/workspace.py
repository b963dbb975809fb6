"""The project that the current folder belongs to."""

import posixpath
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from changesets.repository import Repository
from changesets.repository.process import decode, run_git
from changesets.repository.reading import SUBMODULE_MODE
from gates.errors import PlainError
from gates.project.tree import Tree, read_folder

_MARKS = ("redline.yml", "redline.yaml", "dbt_project.yml")
PLANE_FILES = ("plane.yml", "plane.yaml")


def find_root(start: Path | None = None) -> Path:
    """The nearest folder with a `redline.yml`, or else with the folders of a project, or else a lone one below."""
    here = (start or Path.cwd()).resolve()
    for marks in (_MARKS[:2], (*_MARKS, "pipelines", "catalog")):
        for folder in (here, *here.parents):
            if any((folder / mark).exists() for mark in marks):
                return folder
            if (folder / ".git").exists():
                break
    listed = run_git(here, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).output
    paths = (Path(path) for path in decode(listed).split("\0") if not path.startswith("."))
    below = sorted({path.parent for path in paths if path.name in _MARKS[:2]})
    if len(below) == 1:
        return here / below[0]
    if below:
        raise PlainError(
            f"There are several projects below this folder. Go into one: {', '.join(map(str, below[:8]))}."
        )
    raise PlainError("There is no redline.yml in this folder or above it. Start a project with `rl init`.")


def find_plane_file(root: Path) -> Path | None:
    paths = (folder / name for folder in (Path.cwd(), root) for name in PLANE_FILES)
    return next((path for path in paths if path.exists()), None)


@dataclass(frozen=True)
class Workspace:
    root: Path

    @cached_property
    def repository(self) -> Repository | None:
        return Repository.containing(self.root)

    @property
    def folder(self) -> str:
        """The project's place in its repository; empty at its top."""
        top = self.repository.root.resolve() if self.repository else self.root
        return "" if top == self.root else self.root.relative_to(top).as_posix()

    def head(self) -> Tree:
        try:
            return read_folder(self.root)
        except OSError as error:
            raise PlainError(f"{error.filename} cannot be read: {error.strerror}.") from None

    def base(self, ref: str | None) -> Tree:
        """`ref`, or the merge base with the main branch. Before the first commit, everything is new."""
        commit = self.base_commit(ref)
        return self.repository.tree(commit, self.folder) if self.repository and commit else Tree()

    def changed(self, ref: str | None, *, compared: bool = True) -> frozenset[str] | None:
        """The files that differ from the base, by git's account; with no base, all that it does not ignore."""
        if self.repository is None:
            return None
        commit = self.base_commit(ref) if compared else None
        listing = ["ls-files", "-z", "--others", "--exclude-standard", *([] if commit else ["--cached"])]
        paths = self._git(*listing)
        if commit:
            fields = self._git("diff", "--raw", "-z", "--no-renames", "--ignore-submodules=untracked", commit, "--")
            modes = (facts.removeprefix(":").split()[:2] for facts in fields[::2])
            paths += [path + "/" * (SUBMODULE_MODE in both) for both, path in zip(modes, fields[1::2], strict=True)]
        return frozenset(posixpath.relpath(f"/{path}", f"/{self.folder}") + "/" * path.endswith("/") for path in paths)

    def uncommitted(self) -> list[str]:
        """What a push would leave behind: edits of tracked files, and new files that a project can be made of."""
        new = self._git("ls-files", "-z", "--others", "--exclude-standard")
        stray = {posixpath.relpath(f"/{path}", f"/{self.folder}") for path in new}
        head = self.head()
        stray -= {*head.files, *head.links}
        return sorted(
            (self.changed("HEAD") or frozenset())
            - {path for each in stray for path in (each, f"{each}/")}
            - {*PLANE_FILES}
        )

    def _git(self, *arguments: str) -> list[str]:
        assert self.repository is not None
        done = run_git(self.repository.root, arguments, config={"diff.relative": "false"})
        if done.code:
            raise PlainError("git could not list the files that changed. `git status` may say why.")
        return decode(done.output).split("\0")[:-1]

    def base_commit(self, ref: str | None) -> str | None:
        repository = self.repository
        if repository is None:
            raise PlainError("This is no git repository, so there is no base to compare with. Try `rl check --all`.")
        if ref is not None:
            commit = repository.resolve(ref)
            if commit is None:
                raise PlainError(f"The base `{ref}` is no branch, tag or commit of this repository.")
            return commit
        if (head := repository.resolve("HEAD")) is None:
            return None
        main = repository.main_branch()
        tip = main and repository.resolve(main)
        commit = tip and repository.merge_base(tip, head)
        if not commit:
            raise PlainError("No main branch shares history with this one here. Fetch it, or name a base with --base.")
        return commit

    def saved_since(self, manifest: Path, head: Tree) -> frozenset[str]:
        """The YAML files that are newer than it."""
        written, paths = manifest.stat().st_mtime_ns, (path for path in head.files if path.endswith((".yml", ".yaml")))
        return frozenset(path for path in paths if (self.root / path).stat().st_mtime_ns > written)

    def compiled_manifest(self, head: Tree) -> Path | None:
        """Where dbt left its manifest, if this is a dbt project and it has."""
        if not any(b"dbt" in (head.read(name) or b"") for name in _MARKS[:2]):
            return None
        from gates.project.reader import read_settings  # others leave all YAML to the sandbox

        with suppress(PlainError):  # the gates report it
            if (settings := read_settings(head)) and settings.dbt:
                path = self.root / settings.dbt.project_dir / settings.dbt.target_dir / "manifest.json"
                return path if path.is_file() else None
        return None
