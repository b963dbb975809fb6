"""Coming back to a change: what is new since a review, and the threads that were started on it."""

import pytest

from changesets.actions import proposing, reviewing, sync
from changesets.errors import Invalid, NotFound
from changesets.queries import detail, discussion, files
from console.views.display.diff import diff_rows
from tests.support.git import git
from tests.support.pages import Person, tag, words
from tests.support.site import refusal, view

LINES = "".join(f"line {number}\n" for number in range(1, 21))


def edited(**lines):
    return "".join(lines.get(f"l{number}", f"line {number}") + "\n" for number in range(1, 21))


def pushed(site, changed, **more):
    site.host.push("change", changed, **more)
    sync.sync_now(site.author)


@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_since_a_review_shows_how_a_conflict_was_resolved_and_nobody_elses_files(site, as_, how):
    site.host.push("main", dict.fromkeys(("kept.md", "yielded.md", "deleted.md", "seen.md"), LINES))
    ours = dict.fromkeys(("kept.md", "yielded.md", "deleted.md", "seen.md"), edited(l2="ours", l18="seen"))
    change = site.submitted(files=ours)
    reviewing.request_changes(site.reviewer, change, "")
    theirs = {"kept.md": edited(l2="theirs"), "yielded.md": edited(l2="theirs"), "deleted.md": None, "other.md": "x"}
    main = site.host.push("main", theirs)
    head = site.host.head("change")
    resolved = site.host.push("change", ours | {"yielded.md": edited(l2="theirs", l18="seen")}, start="main")
    if how == "merge":
        merge = git(site.host.path, "commit-tree", "-p", head, "-p", main, "-m", "Merge", f"{resolved}^{{tree}}")
        git(site.host.path, "update-ref", "refs/heads/change", merge)
    sync.sync_now(site.author)

    since = {each.path: each for each in files.files(site.reviewer, change, 1)}
    assert {path: each.had_conflict for path, each in since.items()} == dict.fromkeys(
        theirs.keys() - {"other.md"}, True
    )
    for path, dropped in (("kept.md", "theirs"), ("yielded.md", "ours")):
        shown = [row.line.text for row in diff_rows(since[path].old, since[path].new, path) if row.kind != "same"]
        assert sorted(shown) == sorted(["<<<<<<< main", "=======", ">>>>>>> revision 1", dropped])
    assert since["deleted.md"].action == "added"
    assert "Revision 1 conflicts with main" in as_("reviewer").read(f"/change-sets/{change}/changes/", since=1)

    # While the new revision is in conflict too, the files of others stay out.
    site.host.push("main", {"kept.md": edited(l2="again"), "more.md": "x"})
    sync.sync_now(site.author)
    assert [each.path for each in files.files(site.reviewer, change, 1)] == list(since)


def test_what_a_reviewer_has_not_seen_is_never_marked_seen(site, as_):
    start = site.host.head()
    site.host.push("main", {"dropped.md": "Never in a diff."})
    change = site.submitted(files={"a.md": LINES})
    first = reviewing.comment(site.reviewer, change, "Why?", "a.md", 1)
    reviewing.request_changes(site.reviewer, change, "")
    pushed(site, {"b.md": "Unread."})
    reviewing.comment(site.reviewer, change, "Thanks.", reply_to=first.pk)
    reviewing.comment(site.reviewer, change, "And this?", "a.md", 2)
    reviewing.comment(site.second_reviewer, change, "I agree.", reply_to=first.pk)
    assert [detail.detail(each, change).last_reviewed for each in (site.reviewer, site.second_reviewer)] == [1, None]

    git(site.host.path, "update-ref", "refs/heads/main", start)
    sync.sync_now(site.author)
    page = as_("reviewer").read(f"/change-sets/{change}/changes/", since=1)
    assert "These are all the changes." in page
    assert "Never in a diff." in page


def test_threads_follow_renames_and_outlive_their_lines(site, as_):
    site.host.push("main", {"reverted.md": LINES})
    short = "select id, status, total\nfrom orders\n"
    change = site.propose(files={"a.md": "Title\n" + LINES[70:], "short.md": short, "reverted.md": edited(l9="odd")})
    for path, line in (("a.md", 3), ("short.md", 1), ("reverted.md", 9)):
        reviewing.comment(site.reviewer, change, f"About {path}.", path, line)
    reviewing.comment(site.reviewer, change, "About the old line.", "reverted.md", 9, "old")
    pushed(site, {"a.md": None, "b.md": "Title\n" + LINES[70:], "reverted.md": LINES})
    mended = "select id, status, net\nfrom orders o\n"
    pushed(site, {"b.md": "A\n" * 40 + LINES[70:], "short.md": None, "mended.md": mended})

    placed = [(each.path, each.line, each.replaced_by) for each in discussion.comments(site.author, change)]
    assert placed == [("b.md", 42, None), ("mended.md", None, 1), ("reverted.md", None, 9), ("reverted.md", 9, None)]
    for query in ({}, {"since": 2}):
        page = as_("author").get(f"/change-sets/{change}/changes/", query)
        assert page.text.count('id="send-reply-') == 4
        assert page.text.count(">Outdated<") == 2
        assert "6 line 6 7 line 7 8 line 8 9 odd About reverted.md." in words(page)


def test_a_thread_is_answered_resolved_and_reopened_by_page_and_api(site, as_):
    change, other = (
        site.propose(files=view("change", "select nope\nfrom hr.salaries"), by=site.admin),
        site.propose("o"),
    )
    first = reviewing.comment(site.admin, change, "Why?", "views/change.sql", 1).pk
    url, author = f"/change-sets/{change}", as_("author")
    page = author.send(f"{url}/resolve/", reply_to=first, resolved="yes", body="Mended.")
    assert "2 comments, resolved by author" in page
    # The finding on that line takes a grant on hr, and its thread does not bring it along.
    assert ("unknown-column" in page, "unknown-column" in as_("admin").read(f"{url}/changes/")) == (False, True)
    assert " open" not in tag(author.get(f"{url}/changes/"), f"thread-{first}")

    api = Person(headers={"Authorization": f"Bearer {site.token('agent')}"})
    listed = api.get(f"/api/v1{url}/comments").json()["comments"]
    assert [(each["reply_to"], each["line"], each["resolved_by"]) for each in listed] == [
        (None, 1, "author"),
        (first, 1, None),
    ]
    api.post(f"/api/v1{url}/comments", {"body": "Not yet.", "reply_to": listed[1]["id"]}, "application/json")
    api.post(f"/api/v1{url}/resolve", {"comment": listed[1]["id"], "resolved": False}, "application/json")
    assert "1 open thread" in author.read(f"{url}/changes/")
    assert "agent reopened the thread on views/change.sql:1" in author.read(f"{url}/")
    proposing.close(site.admin, change)
    assert "4 comments" in author.send(f"{url}/comment/", reply_to=first, body="Late.", next=f"{url}/changes/")
    refusal(reviewing.resolve, site.author, other, first, kind=Invalid)
    refusal(reviewing.resolve, site.outsider, change, first, kind=NotFound)


def test_any_text_file_shows_what_changed_and_any_line_takes_a_comment(site, as_):
    site.host.push("main", {"latin.txt": b"M\xfcller\n", "recoded.txt": b"\xe9\n", "odd.txt": b"\x81\xa0"})
    changed = {"latin.txt": b"M\xf6ller\n", "recoded.txt": "é\n", "odd.txt": b"\x8d\xa0", "mac.txt": b"a\rb\rc\r"}
    site.host.push_submodule("change", "shared", "1" * 40)
    change = site.propose(files=changed)
    places = (("latin.txt", 1), ("mac.txt", 3), ("shared", 1))
    quoted = [reviewing.comment(site.reviewer, change, "Hm.", *place).quoted for place in places]
    assert quoted == ["Möller", "c", f"Submodule at commit {'1' * 40}"]
    assert [each.line for each in discussion.comments(site.author, change)] == [1, 3, 1]
    page = as_("author").read(f"/change-sets/{change}/changes/")
    assert [said for said in ("− Müller", "+ Möller", "− 0x810xA0", "+ 0x8D0xA0", "+ é") if said not in page] == []
    assert "Only its line ends" not in page
