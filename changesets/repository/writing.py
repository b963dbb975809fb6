"""Merges and new commits, all without a working tree."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

from changesets.repository.process import GitError
from changesets.repository.reading import OBJECT_ID, Entry, Repository


@dataclass(frozen=True)
class Person:
    name: str
    email: str


COMMITTER = Person("Redline", "redline@localhost")


class WritableRepository(Repository):
    """Every argument that names a commit or a tree is a full object id."""

    def merge(self, tip: str, head: str) -> str | None:
        """The merged tree, or None if the two conflict or share no history."""
        merged = self._try("merge-tree", "--write-tree", "--no-messages", "--name-only", tip, head)
        tree = merged.text.partition("\n")[0]
        # It exits 1 for a conflict and for a bad commit alike, but names a tree only for the first.
        if OBJECT_ID.fullmatch(tree):
            return tree if merged.code == 0 else None
        if "unrelated histories" in merged.errors:
            return None
        if merged.code == 129:
            raise GitError("The server needs git 2.38 or later.")
        raise GitError("git could not merge: a commit is missing, or the disk is full.")

    def holds(self, tip: str, head: str) -> bool:
        """Whether the tip has all of the head's changes, by merge, squash or rebase."""
        return self.merge(tip, head) == self.commits([tip])[tip].tree

    def with_file(self, commit: str, file: Entry, content: bytes) -> str:
        """The commit's tree, with other content in one file."""
        blob = self._run("hash-object", "-w", "--no-filters", "--stdin", stdin=content).text
        with tempfile.TemporaryDirectory(dir=self.root) as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            self._run("read-tree", commit, variables=index)
            line = f"{file.mode} {blob}\t{file.path}\0".encode()
            self._run("update-index", "-z", "--index-info", stdin=line, variables=index)
            return self._run("write-tree", variables=index).text

    def commit(self, tree: str, parents: Sequence[str], message: str, author: Person) -> str:
        people = {
            "GIT_AUTHOR_NAME": author.name if any(map(str.isalnum, author.name)) else COMMITTER.name,
            "GIT_AUTHOR_EMAIL": author.email,
            "GIT_COMMITTER_NAME": COMMITTER.name,
            "GIT_COMMITTER_EMAIL": COMMITTER.email,
        }
        options = [part for parent in dict.fromkeys(parents) for part in ("-p", parent)]
        return self._run("commit-tree", "--no-gpg-sign", *options, tree, stdin=message.encode(), variables=people).text
