"""A bare cache of a remote repository. It holds nothing of its own, so it may be deleted at any time."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from changesets.repository.address import is_local
from changesets.repository.failures import explain
from changesets.repository.process import NO_HOOKS, Finished, GitError, decode, run_git
from changesets.repository.writing import WritableRepository

LIST_SECONDS = 20
PUSH_SECONDS = 60
FETCH_SECONDS = 600
_MISSING = "A commit of this change is no longer in the repository."


class MissingCommit(GitError):
    pass


class Mirror(WritableRepository):
    def __init__(self, caches: Path, address: str) -> None:
        super().__init__(caches / f"{hashlib.sha256(address.encode()).hexdigest()[:24]}.git")
        self._address = address
        # Has a file for each commit known to be here whole: an interrupted fetch can leave one without its trees.
        self._whole = self.root / "objects" / "info" / "whole"

    def heads(self) -> dict[str, str]:
        """Each branch's commit on the remote, now."""
        self._create()
        listed = self._call("ls-remote", "--heads", "origin", seconds=LIST_SECONDS)
        if listed.code != 0:
            raise explain(listed.errors)
        pairs = (line.partition("\trefs/heads/") for line in decode(listed.output).split("\n"))
        heads = {branch: commit for commit, _, branch in pairs if branch}
        # Only the remote can say which hash it uses, and git fetches nothing into a cache that uses the other.
        if formats := {_object_format(commit) for commit in heads.values()}:
            self._create(formats.pop())
        return heads

    def refs(self, names: Collection[str]) -> dict[str, str]:
        """The commits of those of these whole refs that the remote has now. With none, it starts no process."""
        if not names:
            return {}
        self._create()
        listed = self._call("ls-remote", "--refs", "--end-of-options", "origin", *names, seconds=LIST_SECONDS)
        if listed.code != 0:
            raise explain(listed.errors)
        # git matches the end of a name, so a branch called refs/pull/1/head is listed too.
        pairs = (line.partition("\t") for line in decode(listed.output).split("\n"))
        return {ref: commit for commit, _, ref in pairs if ref in names}

    def is_default(self, branch: str) -> bool:
        listed = self._call("ls-remote", "--symref", "origin", "HEAD", seconds=LIST_SECONDS)
        if listed.code != 0:
            raise explain(listed.errors)
        return listed.text.startswith(f"ref: refs/heads/{branch}\t")

    def fetch(self, commits: Iterable[str]) -> None:
        """Make sure of these commits. It starts no process when they are here."""
        self._create()
        if not (wanted := self._lacking(commits)):
            return
        if not self._can_hold(wanted):
            self.heads()
            if not self._can_hold(wanted):
                raise MissingCommit(_MISSING)
        with self._alone():
            if not (wanted := self._lacking(wanted)):
                return
            # A few hundred refs tell the remote what is here, however many branches come and go.
            kept = {commit: f":refs/seen/{commit[:2]}" for commit in {c[:2]: c for c in wanted}.values()}
            if self._fetch(f"+{commit}{kept.get(commit, '')}" for commit in wanted).code != 0:
                self._fetch_branches(wanted)
            for commit in wanted:
                (self._whole / commit).touch()

    def push(self, commit: str, branch: str, expected: str) -> bool:
        """Move a branch forward from `expected`. False if it is no longer there."""
        # A lease alone would also allow a push that drops commits.
        if not self.is_ancestor(expected, commit):
            raise GitError("That push would drop commits from the branch.")
        ref = f"refs/heads/{branch}"
        options = ["--porcelain", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no"]
        lease = f"--force-with-lease={ref}:{expected}"
        pushed = self._call("push", *options, lease, "origin", f"{commit}:{ref}", seconds=PUSH_SECONDS)
        if pushed.code == 0:
            (self._whole / commit).touch()
            return True
        if self.heads().get(branch) != expected:
            return False
        raise explain(pushed.text + pushed.errors)

    def tidy(self) -> None:
        """Pack what has piled up. Nothing is dropped: old revisions have no ref."""
        if self._is_there():
            keep = {"gc.pruneExpire": "never", "gc.cruftPacks": "true", "gc.autoDetach": "false"}
            self._try("gc", "--auto", "--quiet", config=keep, seconds=FETCH_SECONDS)

    def discard_if_damaged(self, commits: Iterable[str]) -> None:
        """The next use builds the cache again."""
        with self._alone():
            if self._try("rev-list", "--objects", "--quiet", "--no-walk", *filter(None, commits)).code == 0:
                return
            shutil.rmtree(self._whole, ignore_errors=True)
            shutil.rmtree(self.root, ignore_errors=True)

    def _try(self, *arguments: str, variables: Mapping[str, str] | None = None, **options: Any) -> Finished:
        # Named outright, or git would take a damaged cache for a folder of whatever repository is above it.
        return super()._try(*arguments, variables={"GIT_DIR": ".", **(variables or {})}, **options)

    def _is_there(self, object_format: str | None = None) -> bool:
        try:
            present = "sha256" if b"objectformat = sha256" in (self.root / "config").read_bytes() else "sha1"
        except OSError:
            return False
        parts = (self._whole, self.root / "HEAD", self.root / "refs")
        return object_format in (None, present) and all(part.exists() for part in parts)

    def _can_hold(self, commits: Iterable[str]) -> bool:
        return all(map(self._is_there, set(map(_object_format, commits))))

    def _lacking(self, commits: Iterable[str]) -> list[str]:
        return sorted({commit for commit in commits if not (self._whole / commit).exists()})

    def _fetch(self, refspecs: Iterable[str], *more: str) -> Finished:
        options = ["--quiet", "--no-tags", "--no-auto-gc", "--no-write-fetch-head", "--no-recurse-submodules", *more]
        options.append("--update-shallow")
        return self._call("fetch", *options, "--stdin", "origin", stdin="\n".join(refspecs), seconds=FETCH_SECONDS)

    def _fetch_branches(self, wanted: Collection[str]) -> None:
        """For a host that does not serve commits by id."""
        # Only a fetch that was killed leaves a lock, since no other runs now.
        for lock in (self.root / "refs").rglob("*.lock"):
            lock.unlink(missing_ok=True)
        fetched = self._fetch(["+refs/heads/*:refs/heads/*"], "--prune", "--update-head-ok")
        if fetched.code != 0:
            raise explain(fetched.errors)
        if self._try("rev-list", "--objects", "--quiet", *wanted, "--not", "--branches").code != 0:
            raise MissingCommit(_MISSING)

    def _call(self, *arguments: str, seconds: float, stdin: str = "") -> Finished:
        # The address is never an argument, and is not written to disk.
        config = {"remote.origin.url": self._address}
        if is_local(self._address):
            # git hands a local remote none of our configuration. A checked-out branch moves with its files, if clean.
            theirs = {**NO_HOOKS, "receive.denyCurrentBranch": "updateInstead", "receive.autogc": "false"}
            options = " ".join(f"-c {key}={value}" for key, value in theirs.items())
            config |= {f"remote.origin.{job}pack": f"git {options} {job}-pack" for job in ("upload", "receive")}
        return self._try(*arguments, config=config, stdin=stdin.encode(), seconds=seconds)

    def _create(self, object_format: str | None = None) -> None:
        if self._is_there(object_format):
            return
        with self._alone():
            if not self._is_there(object_format):
                shutil.rmtree(self.root, ignore_errors=True)
                options = ["--quiet", "--bare", "--template=", f"--object-format={object_format or 'sha1'}"]
                made = run_git(self.root.parent, ["init", *options, self.root.name])
                if made.code != 0:
                    raise explain(made.errors)
                self._whole.mkdir(parents=True)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Among all processes of this machine. A failure to write reads as any other failure of git."""
        try:
            self.root.parent.mkdir(parents=True, exist_ok=True)
            with self.root.with_suffix(".lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
        except OSError as error:
            raise GitError(f"The server's git cache cannot be written: {os.strerror(error.errno or 0)}.") from None


def _object_format(commit: str) -> str:
    return "sha256" if len(commit) == 64 else "sha1"
