"""The demo's files on disk: a bare repository that stands for the git host, the shop's data, and a plane file."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from changesets.repository.process import GitError, run_git
from console.demo.scenarios import DIRECT_PUSH, SCENARIOS, write_project

BRANCH = DIRECT_PUSH.branch


@dataclass(frozen=True)
class Shop:
    folder: Path

    @property
    def repository(self) -> Path:
        return self.folder / "shop.git"

    @property
    def plane_file(self) -> Path:
        return self.folder / "plane.yml"

    def build(self) -> None:
        from console.demo.data import write_data

        shutil.rmtree(self.folder, ignore_errors=True)
        self.repository.mkdir(parents=True)
        write_data(self.folder / "data")
        commits = [_commit(BRANCH, "admin", "Start the shop's models", _project_files())]
        commits += [_commit(each.branch, each.author, each.title, each.files) for each in (DIRECT_PUSH, *SCENARIOS)]
        self._git("init", "--quiet", "--bare", "--template=", f"--initial-branch={BRANCH}")
        self._git("fast-import", "--quiet", "--date-format=now", stdin=b"".join(commits))

    def write_plane_file(self, with_postgres: bool) -> None:
        """PostgreSQL may have come or gone since the last start. A file that somebody has edited is left alone."""
        if not self.plane_file.exists() or self.plane_file.read_text() == _plane(not with_postgres):
            self.plane_file.write_text(_plane(with_postgres))

    def _git(self, *arguments: str, stdin: bytes = b"") -> None:
        if run_git(self.repository, arguments, stdin=stdin).code != 0:
            raise GitError("git could not make the demo's repository. Run rl doctor.")


def _project_files() -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder))
        files = (path for path in Path(folder).rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _plane(with_postgres: bool) -> str:
    engines: dict[str, object] = {"duckdb": {}}
    if with_postgres:
        engines["postgres"] = {"managed": True}
    sources = {schema: {"files": f"data/{schema}"} for schema in ("raw", "hr")}
    return yaml.safe_dump({"engines": engines, "sources": sources}, sort_keys=False)


def _commit(branch: str, author: str, subject: str, files: dict[str, bytes]) -> bytes:
    """As git-fast-import(1) reads it. Other branches start from the main one."""
    lines = [f"commit refs/heads/{branch}\ncommitter {author} <{author}@example.com> now".encode()]
    lines.append(_data(subject.encode()))
    if branch != BRANCH:
        lines.append(f"from refs/heads/{BRANCH}".encode())
    lines += [f"M 644 inline {path}\n".encode() + _data(content) for path, content in files.items()]
    return b"\n".join(lines) + b"\n"


def _data(content: bytes) -> bytes:
    return b"data %d\n%s" % (len(content), content)
