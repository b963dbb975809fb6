"""Diffs, comments, editing, and lists."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from changesets.access.actor import OPERATOR
from changesets.actions import applying, editing, environments, proposing, reviewing, sync
from changesets.actions.editing import NEWER_COMMIT
from changesets.errors import Forbidden, Invalid, NotFound
from changesets.queries import detail, discussion, files, listing
from changesets.repository.mirror import Mirror
from tests.support.git import git
from tests.support.site import BROKEN, CLEAN, refusal, view

SQL = "views/change.sql"


def diff(site, change, since=None):
    return {each.path: (each.action, each.old, each.new) for each in files.files(site.reviewer, change, since)}


def test_the_diff_is_of_the_merge_and_leaves_out_others_commits(site):
    site.host.push("main", {"old.md": "A line.\n" * 9, "gone.md": "Bye.", "kept.md": "One."})
    changed = {"old.md": None, "new.md": "A line.\n" * 9, "gone.md": None, "kept.md": "Two.", "logo.png": b"\0"}
    change = site.submitted(files=changed)
    whole = {
        "new.md": ("renamed", "A line.\n" * 9, "A line.\n" * 9),
        "gone.md": ("removed", "Bye.", ""),
        "kept.md": ("changed", "One.", "Two."),
        "logo.png": ("added", "", None),
    }
    assert diff(site, change) == whole

    reviewing.request_changes(site.reviewer, change, "Three.")
    site.host.push("main", {"theirs.md": "Not part of it."})
    site.host.merge("main", into="change")
    site.host.push("change", {"kept.md": "Three."})
    proposing.submit(site.author, change)
    assert detail.detail(site.reviewer, change).last_reviewed == 1
    assert diff(site, change, since=1) == {"kept.md": ("changed", "Two.", "Three.")}
    refusal(files.files, site.reviewer, change, 10**30, kind=NotFound)

    reviewing.approve(site.reviewer, change)
    applying.apply(site.reviewer, change)
    assert diff(site, change) == whole | {"kept.md": ("changed", "One.", "Three.")}


def test_a_change_in_conflict_still_has_its_diff(site):
    change = site.propose(files={"a.md": "Ours."})
    site.host.push("main", {"a.md": "Theirs.", "b.md": "More."})
    sync.sync_now(site.author)
    assert diff(site, change) == {"a.md": ("added", "", "Ours.")}


def test_a_comment_follows_its_line_until_the_line_changes(site):
    change = site.propose(files=view("change", "select id,\nstatus\nfrom raw.orders\n"))
    for line in (2, 3):
        reviewing.comment(site.reviewer, change, f"On {line}.", SQL, line)
    reviewing.comment(site.agent, change, "On <b>all</b>.")
    site.host.push("change", view("change", "-- Orders.\nselect id,\nstatus as s\nfrom raw.orders\n"))
    sync.sync_now(site.author)
    placed = [(each.comment.body, each.comment.quoted, each.line) for each in discussion.comments(site.author, change)]
    assert placed == [("On 2.", "status", None), ("On 3.", "from raw.orders", 4), ("On <b>all</b>.", "", None)]
    for place in [(SQL, 5), (SQL, 0), (SQL, None), (SQL, 1, "old"), (SQL, 1, "left"), ("../x", 1), ("a\0", 1)]:
        refusal(reviewing.comment, site.reviewer, change, "Hm.", *place, kind=Invalid)
    refusal(reviewing.comment, site.reviewer, change, " \n", kind=Invalid)


def test_an_edit_commits_to_the_branch_and_keeps_the_files_habits(site):
    change = site.approved(files=view("change", b"\xef\xbb\xbfselect id\r\nfrom raw.orders\r\n"))
    file = files.read_file(site.author, change, SQL)
    assert "unchanged" in refusal(editing.edit_file, site.author, change, SQL, file.text, file.head, kind=Invalid)
    edited = editing.edit_file(site.author, change, SQL, "select id, status\nfrom raw.orders", file.head, "--amend")
    assert (edited.state, edited.revision.number, edited.revision.head) == ("draft", 2, site.host.head("change"))
    assert site.host.read(SQL, "change") == "\ufeffselect id, status\r\nfrom raw.orders"
    assert git(site.host.path, "log", "-1", "--format=%an %s %P", "change") == f"author --amend {file.head}"


def test_an_edit_never_goes_over_a_newer_commit(site, monkeypatch):
    change = site.propose()
    seen, newer = site.host.head("change"), site.host.push("change", view("change", BROKEN))
    assert refusal(editing.edit_file, site.author, change, SQL, "select 1 as a", seen) == NEWER_COMMIT

    push = Mirror.push
    monkeypatch.setattr(Mirror, "push", lambda *call: site.host.push("change", view("change")) and push(*call))
    assert refusal(editing.edit_file, site.author, change, SQL, "select 1 as a", newer) == NEWER_COMMIT
    assert site.host.read(SQL, "change") == CLEAN


def test_editing_is_for_the_authors_own_project_files_on_an_ordinary_branch(site):
    change = site.propose(files=view("change") | {".github/workflows/ci.yml": "on: push", "latin.sql": b"-- \xe9"})
    head = site.host.head("change")
    refusal(editing.edit_file, site.admin, change, SQL, "x", head, kind=Forbidden)
    for path in ("views/../redline.yml", "/etc/hosts", "views", "nope.sql"):
        refusal(editing.edit_file, site.author, change, path, "x", head, kind=NotFound)
    for path in (".github/workflows/ci.yml", "latin.sql"):
        refusal(editing.edit_file, site.author, change, path, "x", head)
    git(site.host.path, "symbolic-ref", "HEAD", "refs/heads/change")
    assert "default branch" in refusal(editing.edit_file, site.author, change, SQL, "x", head)
    environments.add_environment(OPERATOR, "staging", str(site.host.path), "change")
    assert "own branch" in refusal(editing.edit_file, site.author, change, SQL, "x", head)
    assert site.host.head("change") == head


def test_branches_on_offer_are_those_with_something_to_propose(site):
    site.propose("taken")
    site.host.push("free", view("free"), "Add free")
    site.host.push("merged", view("merged"))
    site.host.merge("merged")
    assert [(each.name, each.subject) for each in files.branches(site.author, "prod")] == [("free", "Add free")]


def test_the_inbox_search_and_filters(site):
    draft = site.propose("draft", view("draft", BROKEN), title="100% <b>sure</b>")
    submitted, approved = site.submitted("submitted", description="Revenue by day"), site.approved("approved")
    own = site.propose("own", by=site.reviewer)
    proposing.submit(site.reviewer, own)
    closed = proposing.close(site.author, site.propose("closed")).pk

    def found(actor, *arguments, **filters):
        return [row.change_set.pk for row in listing.change_sets(actor, *arguments, **filters)]

    assert found(site.reviewer, "waiting") == [approved, submitted]
    assert (listing.waiting_count(site.second_reviewer), listing.waiting_count(site.author)) == (3, 0)
    assert found(site.reviewer, "mine") == found(site.author, author="reviewer") == [own]
    assert found(site.author, "open") == [own, approved, submitted, draft]
    assert found(site.author, state="closed", environment="prod") == [closed]
    assert (
        found(site.author, text="%")
        == found(site.author, outcome="failed")
        == found(site.author, text=draft)
        == [draft]
    )
    assert (found(site.author, text="day REVENUE"), found(site.author, text="\0")) == ([submitted], [])
    refusal(listing.change_sets, site.author, state="nope", kind=Invalid)
    pages = [listing.change_sets(site.author).page(number, 2) for number in (1, 3, 10**30)]
    assert [(len(rows), has_next) for rows, has_next in pages] == [(2, True), (1, False), (0, False)]

    environments.remove_grant(OPERATOR, "prod", "analysts", "raw.*")
    assert {row.outcome for row in listing.change_sets(site.author, "open")} == {"running"}


def test_reads_take_the_same_number_of_queries_however_many_change_sets_there_are(site):
    def queries(change):
        with CaptureQueriesContext(connection) as made:
            listing.change_sets(site.actor("reviewer")).page(1)
            detail.detail(site.actor("reviewer"), change)
            discussion.timeline(site.actor("reviewer"), change)
        return len(made)

    first = site.approved()
    with_one = queries(first)
    for number in range(4):
        site.propose(f"more_{number}", by=site.account(f"author_{number}", "author"))
        reviewing.comment(site.reviewer, first, "More.")
    assert queries(first) == with_one
