"""What the server needs to know of this clone, to tell which files dbt compiled."""

import re
from contextlib import suppress
from pathlib import Path

from changesets.repository import Repository
from changesets.repository.process import decode, run_git
from gates.errors import PlainError

# A SHA-256 in hex, as msgpack writes a string of 64 bytes.
_CHECKSUM = re.compile(rb"\xd9\x40([0-9a-f]{64})")
_NOT_SQL = (".yml", ".yaml", ".csv", ".dbtignore")
_OF_DBT = (*_NOT_SQL, ".sql", ".j2", ".jinja", ".jinja2", ".py")


def describe(repository: Repository | None, commit: str, manifest: Path, *, was_named: bool) -> dict[str, object]:
    """The working tree speaks only for the commit that is checked out, and its files' times only if none was named."""
    told: dict[str, object] = {}
    with suppress(OSError):
        # A manifest under another name is a copy, and the cache beside it may be of another compile.
        cache = manifest.with_name("partial_parse.msgpack").read_bytes() if manifest.name == "manifest.json" else b""
        told["checksums"] = sorted({found.decode() for found in _CHECKSUM.findall(cache)})
    if repository is None or repository.resolve(commit) != commit:
        return told
    # In a shallow clone, as CI makes, only the commit's own text names its parents.
    headers = [line.split(" ") for line in _git(repository, "cat-file", "commit", commit).split("\n\n")[0].split("\n")]
    told |= {"tree": headers[0][1], "parents": [words[1] for words in headers if words[0] == "parent"]}
    if repository.resolve("HEAD") == commit:
        status = _git(repository, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        told["uncommitted"] = [line[3:] for line in status.split("\0") if line.lower().endswith(_OF_DBT)]
        told["newer"] = [] if was_named else _newer(repository, manifest.stat().st_mtime)
    return told


def _newer(repository: Repository, than: float) -> list[str]:
    """The manifest itself shows which SQL was compiled. In a clone made since the compile, times say nothing."""
    paths = (path for path in _git(repository, "ls-files", "-z").split("\0") if path.endswith(_NOT_SQL))
    times = {path: file.stat().st_mtime for path in paths if (file := repository.root / path).exists()}
    newer = [path for path, written in times.items() if written > than]
    return newer if len(newer) < len(times) else []


def _git(repository: Repository, *arguments: str) -> str:
    done = run_git(repository.root, arguments, variables={"GIT_OPTIONAL_LOCKS": "0"})
    if done.code:
        raise PlainError("git could not tell what is checked out here. `git status` may say why.")
    return decode(done.output)
