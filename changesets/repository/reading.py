"""Commits, trees and history of a repository on this machine."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from changesets.repository.process import Finished, GitError, decode, run_git
from gates.common.cache import SizedCache
from gates.project.tree import MAX_FILE_BYTES, Tree, is_project_file, seeds_among

OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
T = TypeVar("T")
LINK_MODE = "120000"
SUBMODULE_MODE = "160000"
MAX_TREE_BYTES = 512 * 1024 * 1024
_COMMIT_FORMAT = ("--no-commit-header", "--format=%H%x00%T%x00%P%x00%an%x00%ct%x00%s")
_MAIN_BRANCHES = ("refs/remotes/origin/HEAD", "main", "origin/main", "master", "origin/master", "trunk")

_blobs: SizedCache[bytes] = SizedCache(128 * 1024 * 1024)
_trees: SizedCache[Tree] = SizedCache(128 * 1024 * 1024)
_described: "SizedCache[Commit]" = SizedCache(10_000)


@dataclass(frozen=True)
class Commit:
    id: str
    tree: str
    parents: tuple[str, ...]
    author: str
    at: datetime
    subject: str


@dataclass(frozen=True)
class Entry:
    """A file or link of a tree."""

    path: str
    mode: str
    id: str


@dataclass(frozen=True)
class Difference:
    """One file, on each side where it exists."""

    old: Entry | None
    new: Entry | None

    @property
    def paths(self) -> set[str]:
        return {entry.path for entry in (self.old, self.new) if entry}


class Repository:
    """`root` is a working tree's top folder, or a bare repository."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @staticmethod
    def containing(folder: Path) -> "Repository | None":
        found = run_git(folder, ["rev-parse", "--show-toplevel"])
        return Repository(Path(found.text)) if found.code == 0 and found.text else None

    def resolve(self, ref: str) -> str | None:
        """The commit that a branch, tag or expression names."""
        if "\0" in ref:
            return None
        found = self._try("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        return found.text if found.code == 0 and OBJECT_ID.fullmatch(found.text) else None

    def current_branch(self) -> str | None:
        return self._try("symbolic-ref", "--quiet", "--short", "HEAD").text or None

    def pushed_as(self, branch: str) -> list[str]:
        """Where this clone last saw the branch on each remote."""
        return self._run("for-each-ref", "--format=%(objectname)", f"refs/remotes/*/{branch}").text.split()

    def main_branch(self) -> str | None:
        """A name that `resolve` takes: the remote's default branch, else the first usual one that exists."""
        asked = "".join(f"{name}^{{commit}}\n" for name in _MAIN_BRANCHES).encode()
        answers = self._run("cat-file", "--batch-check", stdin=asked).text.splitlines()
        return next((name for name, line in zip(_MAIN_BRANCHES, answers, strict=True) if " commit " in line), None)

    def merge_base(self, one: str, other: str) -> str | None:
        return self._try("merge-base", "--end-of-options", one, other).text or None

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self._try("merge-base", "--is-ancestor", "--end-of-options", older, newer).code == 0

    def not_in(self, tip: str, commits: Iterable[str]) -> set[str]:
        """Those of these commits that are not in the tip's history."""
        wanted = set(commits)
        return wanted & set(self._run("rev-list", "--stdin", stdin=_lines([*wanted, f"^{tip}"])).text.split())

    def descendants(self, older: str, commits: Iterable[str]) -> set[str]:
        """Those of these commits that are here, and have `older` in their history."""
        wanted = set(commits)
        options = ["--ignore-missing", "--ancestry-path", "--stdin"]
        return wanted & set(self._run("rev-list", *options, stdin=_lines([*wanted, f"^{older}"])).text.split())

    def history(self, ref: str, count: int, since: str | None = None) -> list[Commit]:
        """Along first parents, newest first, leaving out what `since` holds."""
        refs = [ref, f"^{since}"] if since else [ref]
        options = ["--first-parent", f"--max-count={count}", "--end-of-options"]
        return _commits(self._run("rev-list", *_COMMIT_FORMAT, *options, *refs, "--"))

    def commits(self, ids: Iterable[str]) -> dict[str, Commit]:
        known = {commit: _described.get(commit) for commit in ids}
        found = {commit: each for commit, each in known.items() if each}
        if asked := _lines(known.keys() - found.keys()):
            listed = _commits(self._run("rev-list", *_COMMIT_FORMAT, "--no-walk", "--stdin", stdin=asked))
            found |= {each.id: _described.put(each.id, each) for each in listed}
        return found

    def tree(self, commit: str, folder: str = "") -> Tree:
        """The project files of a commit or tree, or of one folder of it. The value is shared: do not change it."""
        key = (commit, folder) if OBJECT_ID.fullmatch(commit) else None
        if key and (known := _trees.get(key)):
            return known
        prefix = _prefix(folder)
        tree = self._with_entries(Tree(), _below(prefix, self.entries(commit, prefix)))
        return _keep(key, tree) if key else tree

    def tree_near(self, tree: str, neighbour: str, folder: str = "") -> Tree:
        """The same value as `tree` gives, in the time of its difference from a tree that was read before."""
        if known := _trees.get((tree, folder)):
            return known
        start, differences, prefix = self.tree(neighbour, folder), self.differences(neighbour, tree), _prefix(folder)
        gone = set(_below(prefix, (each.old for each in differences if each.old)))
        entries = _below(prefix, (each.new for each in differences if each.new))
        if any(path.endswith("dbt_project.yml") for path in (*gone, *entries)):
            # It says which files are seeds.
            return self.tree(tree, folder)
        kept = Tree(_without(start.files, gone), _without(start.links, gone))
        return _keep((tree, folder), self._with_entries(kept, entries))

    def differences(self, old: str, new: str) -> list[Difference]:
        options = ["-r", "-z", "--raw", "--no-abbrev", "--find-renames", "--ignore-submodules=none", "--end-of-options"]
        fields = iter(decode(self._run("diff-tree", *options, old, new).output).split("\0")[:-1])
        found = []
        for facts in fields:
            old_mode, new_mode, old_id, new_id, status = facts.removeprefix(":").split(" ")
            old_path = next(fields)
            new_path = next(fields) if status.startswith("R") else old_path
            before = None if status == "A" else Entry(old_path, old_mode, old_id)
            found.append(Difference(before, None if status == "D" else Entry(new_path, new_mode, new_id)))
        return found

    def merge_with_conflicts(self, tip: str, head: str) -> tuple[str, frozenset[str]] | None:
        """The merged tree, with markers where lines conflict, and those files. None if the two share no history."""
        merged = self._try("merge-tree", "--write-tree", "--no-messages", "--name-only", "-z", tip, head)
        tree, *paths = decode(merged.output).split("\0")
        return (tree, frozenset(filter(None, paths))) if OBJECT_ID.fullmatch(tree) else None

    def entries(self, commit: str, path: str = "") -> list[Entry]:
        """Every file and link at or below a path."""
        return self._listed("blob", "-r", commit, path)

    def submodules(self, commit: str, folder: str = "") -> list[Entry]:
        return self._listed("commit", "-rd", commit, _prefix(folder))

    def read(self, commit: str, path: str) -> bytes | None:
        entry = self.entry(commit, path)
        return self.blobs([entry.id])[entry.id] if entry else None

    def entry(self, commit: str, path: str) -> Entry | None:
        if "\0" in path or {"", ".", ".."} & set(path.split("/")):
            return None
        return next((entry for entry in self.entries(commit, path) if entry.path == path), None)

    def blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        """By id. One over MAX_FILE_BYTES is never loaded: filler of a length that readers refuse stands for it."""
        known = {object_id: _blobs.get(object_id) for object_id in ids}
        found = {object_id: content for object_id, content in known.items() if content is not None}
        sizes = self.sizes(object_id for object_id in known if object_id not in found)
        if sum(min(size, MAX_FILE_BYTES) for size in sizes.values()) > MAX_TREE_BYTES:
            raise GitError(f"The project's files come to more than {MAX_TREE_BYTES >> 20} MB.")
        found |= {key: key.encode().ljust(MAX_FILE_BYTES + 1) for key, size in sizes.items() if size > MAX_FILE_BYTES}
        wanted = [object_id for object_id in sizes if object_id not in found]
        output, at = self._run("cat-file", "--batch", stdin=_lines(wanted)).output if wanted else b"", 0
        for object_id in wanted:
            start = output.index(b"\n", at) + 1
            at = start + sizes[object_id] + 1
            found[object_id] = _blobs.put(object_id, output[start : at - 1], sizes[object_id] + 200)
        return found

    def sizes(self, ids: Iterable[str]) -> dict[str, int]:
        asked = _lines(ids)
        lines = self._run("cat-file", "--batch-check", stdin=asked).text.splitlines() if asked else []
        # git exits 0 for an object that it lacks.
        if any(line.endswith(" missing") for line in lines):
            raise GitError("The repository lacks the content of a file. It may be a partial or damaged clone.")
        return {object_id: int(size) for object_id, _, size in map(str.split, lines)}

    def _listed(self, wanted: str, how: str, commit: str, path: str) -> list[Entry]:
        listed = self._run("ls-tree", how, "-z", "--full-tree", "--end-of-options", commit, *([path] if path else []))
        entries = []
        for line in decode(listed.output).split("\0")[:-1]:
            facts, name = line.split("\t", 1)
            mode, kind, object_id = facts.split(" ")
            if kind == wanted:
                entries.append(Entry(name, mode, object_id))
        return entries

    def _with_entries(self, tree: Tree, entries: Mapping[str, Entry]) -> Tree:
        """With those of them that a project can be made of."""
        own = {path: entry for path, entry in entries.items() if entry.mode == LINK_MODE or is_project_file(path)}
        tree = self._with_loaded(tree, own)
        seeds = seeds_among(entries.keys() - own.keys(), tree.files)
        return self._with_loaded(tree, {path: entries[path] for path in seeds}) if seeds else tree

    def _with_loaded(self, tree: Tree, entries: Mapping[str, Entry]) -> Tree:
        blobs = self.blobs(entry.id for entry in entries.values())
        files = {path: blobs[entry.id] for path, entry in entries.items() if entry.mode != LINK_MODE}
        links = {path: decode(blobs[entry.id]) for path, entry in entries.items() if entry.mode == LINK_MODE}
        return Tree(dict(sorted({**tree.files, **files}.items())), dict(sorted({**tree.links, **links}.items())))

    def _try(self, *arguments: str, **options: Any) -> Finished:
        return run_git(self.root, arguments, **options)

    def _run(self, *arguments: str, **options: Any) -> Finished:
        finished = self._try(*arguments, **options)
        if finished.code != 0:
            cause = "the disk is full" if "No space left" in finished.errors else "it may lack a commit, or be damaged"
            raise GitError(f"git {arguments[0]} failed in the repository: {cause}.")
        return finished


def _prefix(folder: str) -> str:
    return "" if folder in ("", ".") else f"{folder.strip('/')}/"


def _below(prefix: str, entries: Iterable[Entry]) -> dict[str, Entry]:
    inside = (entry for entry in entries if entry.path.startswith(prefix) and entry.mode != SUBMODULE_MODE)
    return {entry.path.removeprefix(prefix): entry for entry in inside}


def _without(mapping: Mapping[str, T], gone: set[str]) -> dict[str, T]:
    return {path: value for path, value in mapping.items() if path not in gone}


def _keep(key: tuple[str, str], tree: Tree) -> Tree:
    return _trees.put(key, tree, sum(map(len, tree.files.values())) + 200 * (len(tree.files) + 1))


def _lines(ids: Iterable[str]) -> bytes:
    return "".join(f"{object_id}\n" for object_id in ids).encode()


def _commits(listed: Finished) -> list[Commit]:
    return [_commit(line) for line in listed.text.split("\n") if line]


def _commit(line: str) -> Commit:
    commit, tree, parents, author, seconds, subject = line.split("\0", 5)
    at = datetime.fromtimestamp(min(int(seconds or 0), 2**37), UTC)
    return Commit(commit, tree, tuple(parents.split()), author, at, subject)
