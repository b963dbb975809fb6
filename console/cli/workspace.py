"""The project that the current folder belongs to."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from changesets.repository import Repository
from gates.errors import PlainError
from gates.project.tree import Tree, read_folder

_MARKS = ("redline.yml", "redline.yaml", "dbt_project.yml")


def find_root(start: Path | None = None) -> Path:
    """The nearest folder with a `redline.yml`, or else with the folders of a project."""
    here = (start or Path.cwd()).resolve()
    for marks in (_MARKS[:2], (*_MARKS, "pipelines", "catalog")):
        for folder in (here, *here.parents):
            if any((folder / mark).exists() for mark in marks):
                return folder
            if (folder / ".git").exists():
                break
    raise PlainError("There is no redline.yml in this folder or above it. Start a project with `rl init`.")


def find_plane_file(root: Path) -> Path | None:
    paths = (folder / name for folder in (Path.cwd(), root) for name in ("plane.yml", "plane.yaml"))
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
        repository = self.repository
        if repository is None:
            raise PlainError("This is no git repository, so there is no base to compare with. Try `rl check --all`.")
        if ref is not None:
            commit = repository.resolve(ref)
            if commit is None:
                raise PlainError(f"The base `{ref}` is no branch, tag or commit of this repository.")
            return repository.tree(commit, self.folder)
        if (head := repository.resolve("HEAD")) is None:
            return Tree()
        main = repository.main_branch()
        tip = main and repository.resolve(main)
        commit = tip and repository.merge_base(tip, head)
        if not commit:
            raise PlainError("No main branch shares history with this one here. Fetch it, or name a base with --base.")
        return repository.tree(commit, self.folder)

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
