import shutil
import subprocess
import sys

import pytest

from changesets.errors import Invalid
from changesets.repository import GitError, Repository
from changesets.repository.address import checked_address, checked_branch, is_branch_name, without_credentials
from changesets.repository.mirror import Mirror, MissingCommit
from changesets.repository.writing import COMMITTER
from gates.project.tree import MAX_FILE_BYTES, read_folder
from tests.support.git import Host, git
from tests.support.processes import free_port

FILES = {"redline.yml": "version: 1\n", "views/é b.sql": "select 1\r\n", "views/empty.sql": "", "notes.txt": "Words."}


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path, FILES)


@pytest.fixture
def mirror(host, tmp_path):
    return Mirror(tmp_path / "caches", str(host.path))


def commit_on(mirror, parent):
    mirror.fetch([parent])
    tree = mirror.with_file(parent, mirror.entry(parent, "notes.txt"), b"Other words.")
    return mirror.commit(tree, [parent], "Edit", COMMITTER)


def test_a_commits_tree_is_the_working_trees(host):
    (host.clone / "views" / "link.sql").symlink_to("../../outside.sql")
    head = host.push("main", {"sub/redline.yml": "version: 1\n"})
    repository = Repository.containing(host.clone / "views")
    assert repository.tree(head) == read_folder(host.clone)
    assert repository.tree(head).links == {"views/link.sql": "../../outside.sql"}
    assert repository.tree("HEAD", "sub").files == {"redline.yml": b"version: 1\n"}
    assert [repository.read(head, path) for path in ("notes.txt", "views", "../x", "", "*")] == [b"Words.", *[None] * 4]


def test_a_file_over_the_limit_is_not_loaded_and_still_reads_as_too_large(host):
    heads = [host.push("main", {"views/big.sql": letter * (MAX_FILE_BYTES + 9)}) for letter in "ab"]
    one, other = (Repository(host.path).tree(head).files["views/big.sql"] for head in heads)
    assert len(one) == len(other) == MAX_FILE_BYTES + 1
    assert one != other


def test_a_tree_read_from_its_neighbour_is_the_same_value(host):
    before = host.head()
    (host.clone / "views" / "link.sql").symlink_to("empty.sql")
    git(host.clone, "mv", "views/é b.sql", "views/moved.sql")
    git(host.clone, "add", "--all")
    git(host.clone, "update-index", "--add", "--cacheinfo", f"160000,{before},views/module")
    after = git(host.clone, "write-tree")
    repository = Repository(host.clone)
    for new, old in ((after, before), (git(host.clone, "rev-parse", "HEAD^{tree}"), after)):
        near, whole = repository.tree_near(new, old), repository.tree(f"{new}^{{tree}}")
        assert (near, list(near.files)) == (whole, list(whole.files))


def test_history_and_refs(host, tmp_path):
    first, second = host.head(), host.push("topic", {"a.sql": "x"}, "Add a")
    repository = Repository(host.path)
    assert (repository.main_branch(), repository.merge_base("main", "topic")) == ("main", first)
    assert [(each.id, each.subject) for each in repository.history("topic", 1)] == [(second, "Add a")]
    assert [repository.resolve(ref) for ref in ("topic", "nope", "--all", "\0")] == [second, None, None, None]
    assert Repository.containing(tmp_path) is None


def test_the_reader_imports_no_django():
    code = "import sys, changesets.repository; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    "address",
    [
        "",
        "--upload-pack=x",
        "-x",
        "ext::true",
        "fd::3",
        "ssh://-oProxyCommand=x/y",
        "ssh://-o@example.com/y",
        "git@-x:y",
        "git@example.com:-y",
        "ftp://example.com/x",
        "https://example.com/x\ny",
        "https://user:12/34@example.com/x",
        "user:secret@example.com:x",
    ],
)
def test_an_address_that_is_no_plain_repository_is_refused(address):
    with pytest.raises(Invalid):
        checked_address(address)


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://user:se@cret@example.com/a.git", "https://example.com/a.git"),
        ("https://token@example.com:8443/a.git", "https://example.com:8443/a.git"),
        ("ssh://git:secret@example.com/a.git", "ssh://git@example.com/a.git"),
        ("git@example.com:team/a.git", "git@example.com:team/a.git"),
        ("file:///srv/a%20b.git", "/srv/a b.git"),
    ],
)
def test_an_address_is_shown_without_its_credentials(address, shown):
    assert without_credentials(checked_address(address)) == shown


def test_credentials_reach_neither_a_message_nor_the_disk(tmp_path):
    mirror = Mirror(tmp_path, f"http://user:hunter2@127.0.0.1:{free_port()}/a.git")
    with pytest.raises(GitError, match=r"^The repository is out of reach\.$"):
        mirror.heads()
    assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_branch_names_follow_gits_rules(tmp_path):
    good = ["a/b", "é", "<b>x</b>", "a;$(x)", "a-", "a@b", "a.b", "#1"]
    bad = [
        "-x",
        "--force",
        "a..b",
        "a b",
        "a:b",
        "a/",
        "/a",
        "a.lock",
        "a.lock/b",
        "a/.b",
        "a@{1}",
        "a*",
        "a\\b",
        "HEAD",
    ]
    for name in good + bad:
        accepted = subprocess.run(["git", "check-ref-format", "--branch", name], cwd=tmp_path, capture_output=True)
        assert is_branch_name(name) == (name in good) == (accepted.returncode == 0), name
    for name in ("", "a\0", "x" * 256):
        with pytest.raises(Invalid):
            checked_branch(name)


def test_no_hook_runs_on_either_side(host, mirror, tmp_path):
    tip = mirror.heads()["main"]
    names = ("pre-receive", "update", "post-receive", "post-update", "pre-push", "reference-transaction")
    for folder in (host.path / "hooks", mirror.root / "hooks"):
        folder.mkdir(exist_ok=True)
        for name in names:
            (folder / name).write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
            (folder / name).chmod(0o755)
    assert mirror.push(commit_on(mirror, tip), "main", tip)
    assert not (tmp_path / "ran").exists()
    host.push("main", {"notes.txt": "By an ordinary push, they do run."})
    assert (tmp_path / "ran").exists()


def test_a_push_is_a_compare_and_swap_and_never_drops_commits(host, mirror):
    first = host.head()
    ours, theirs = commit_on(mirror, first), host.push("main", {"a.sql": "x"})
    assert not mirror.push(ours, "main", first)
    mirror.fetch([theirs])
    with pytest.raises(GitError, match="drop commits"):
        mirror.push(ours, "main", theirs)
    assert not mirror.push(ours, "deleted", first)
    assert mirror.heads() == {"main": theirs}


def test_a_checked_out_branch_moves_with_its_files_unless_they_are_edited(host, tmp_path):
    git(host.clone, "checkout", "--quiet", "main")
    mirror, tip = Mirror(tmp_path / "caches", str(host.clone)), host.head()
    commit = commit_on(mirror, tip)
    (host.clone / "notes.txt").write_text("Not committed.")
    with pytest.raises(GitError, match="not committed"):
        mirror.push(commit, "main", tip)
    git(host.clone, "checkout", "--", "notes.txt")
    assert mirror.push(commit, "main", tip)
    assert (host.clone / "notes.txt").read_text() == "Other words."


def test_a_cache_is_rebuilt_when_deleted_or_damaged(host, mirror):
    tip = host.head()
    for damaged in (mirror.root, mirror.root / "objects", mirror.root / "refs", mirror.root / "objects" / tip[:2]):
        mirror.fetch([tip])
        shutil.rmtree(damaged)
        if damaged.name == tip[:2]:
            mirror.discard_if_damaged([tip])
        mirror.fetch([tip])
        assert [entry.path for entry in mirror.entries(tip, "notes.txt")] == ["notes.txt"]
    with pytest.raises(MissingCommit):
        mirror.fetch(["1" * 40])


def test_a_conflict_is_told_from_a_missing_commit(host, mirror):
    one, other = host.push("one", {"notes.txt": "One."}), host.push("other", {"notes.txt": "Other."})
    mirror.fetch([one, other])
    assert mirror.merge(one, other) is None
    assert mirror.merge(one, mirror.commit(mirror.commits([one])[one].tree, [], "Unrelated", COMMITTER)) is None
    with pytest.raises(GitError):
        mirror.merge(one, "1" * 40)
