from changesets.actions import reviewing, sync
from console.views.display.file_changes import MAX_ROWS
from tests.support.pages import tag
from tests.support.site import view


def test_a_finding_stands_under_its_line_and_the_gates_link_to_it(site, as_):
    change_set = site.propose(files=view("v", "select id,\r\n  nothing from raw.orders"))
    url = f"/change-sets/{change_set}"
    page = as_("author").get(f"{url}/changes/")
    (row,) = (row for diff in page.context["diffs"] for row in diff.rows if row.findings)
    assert row.new == 2
    assert 'fault">nothing</span>' in row.html
    link = as_("author").get(f"{url}/gates/").text.partition(f'href="{url}/changes/#')[2].partition('"')[0]
    assert tag(page, link).startswith('<tr class="added"')


def test_a_comment_on_a_line_that_has_changed_is_kept_with_its_quote(site, as_):
    change_set = site.propose()
    reviewing.comment(site.reviewer, change_set, "Why status?", "views/change.sql", 1)
    site.host.push("change", view("change", "select id from raw.orders"))
    sync.sync_now(site.author)
    page = as_("reviewer").read(f"/change-sets/{change_set}/changes/")
    assert "select id, status from raw.orders Why status?" in page
    assert "Changes since my last review" in page
    stale = as_("reviewer").read(f"/change-sets/{change_set}/changes/", path="views/change.sql", line=1, revision=1)
    assert "Choose the line again" in stale
    assert "Your comment on line" not in stale


def test_a_fault_that_is_also_a_break_is_shown_once(site, as_):
    site.host.push("main", view("change"))
    change_set = site.propose(files=view("change", "select id, statos from raw.orders"))
    assert as_("author").get(f"/change-sets/{change_set}/changes/").text.count("views/change.sql:1:12") == 1


def test_files_that_have_no_diff_to_show_say_why(site, as_):
    site.host.push("main", {"ends.txt": "a\nb\n"})
    files = {"ends.txt": "a\r\nb\r\n", "logo.png": b"\0\1", "empty.txt": "", "long.txt": "line\n" * (MAX_ROWS + 1)}
    url, author = f"/change-sets/{site.propose(files=files)}/changes/", as_("author")
    page = author.read(url)
    for said in ("Only its line ends", "is not text", "The file is empty", "left out to keep the page quick"):
        assert said in page
    assert f"{MAX_ROWS + 1} + line" in author.read(url, whole="long.txt")


def test_an_unchecked_file_says_so_above_its_diff_and_a_submodule_shows_its_commit(site, as_):
    site.host.push_submodule("change", "pipelines/shared", "1" * 40)
    change = site.propose(files={"migrations/1.sql": "drop table raw.orders", "README.md": "Words."})
    page = as_("reviewer").read(f"/change-sets/{change}/changes/")
    assert page.count("Unchecked") == 2
    assert f"Submodule at commit {'1' * 40}" in page
