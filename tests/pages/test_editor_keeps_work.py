import re

from changesets.actions import proposing, reviewing
from changesets.models import ChangeSet
from tests.support.pages import tag, words
from tests.support.site import CLEAN

SQL = "views/change.sql"
TYPED = f"{CLEAN} -- typed with care"
BROWSER = {"Accept": "text/html", "Origin": "http://testserver"}
POLL = {"HX-Request": "true"}


def opened(client, change_set, path=SQL):
    """The editor's address as a browser has it, and its form with typed text."""
    url = client.get(f"/change-sets/{change_set}/edit/?path={path}", headers=BROWSER).url
    hidden = re.findall(r'name="(approvals|expected_head)" value="(\w+)"', client.get(url).text)
    return url, dict(hidden, text=TYPED)


def replacing(response):
    return {"replacing": re.search(r'name="replacing" value="(\w+)"', response.text)[1]}


def test_a_renamed_file_is_followed_and_a_removed_one_put_back(site, as_):
    change_set, author = site.propose(), as_("author")
    url, form = opened(author, change_set)
    site.host.push("change", {SQL: None, "views/moved.sql": CLEAN})
    refused = author.post(url, form)
    assert "renamed to views/moved.sql" in words(refused)
    for address in (url, f"/change-sets/{change_set}/edit/?path={SQL}"):
        assert tag(author.get(address, headers=POLL), "live")
    assert "path=views/moved.sql" in author.post(url, form | replacing(refused)).url
    assert site.host.read("views/moved.sql", "change") == TYPED

    url, form = opened(author, change_set, "views/moved.sql")
    site.host.push("change", {"views/moved.sql": None})
    site.host.push("change", {"views/moved.sql/kept.txt": "A colleague's"})
    assert "taken the file's place" in author.send(url, **form, **replacing(author.post(url, form)))
    site.host.push("change", {"views/moved.sql/kept.txt": None})
    refused = author.post(url, form)
    assert "Put the file back" in words(refused)
    assert "Saved as a new commit" in author.send(url, **form, **replacing(refused))
    assert site.host.read("views/moved.sql", "change") == TYPED


def test_saving_says_what_it_voids_even_if_the_approval_came_meanwhile(site, as_):
    change_set, author = site.submitted(), as_("author")
    url, form = opened(author, change_set)
    assert "a draft again" in words(author.get(url))
    reviewing.approve(site.reviewer, change_set)
    refused = author.post(url, form)
    assert "Saving voids the approval of reviewer" in words(refused)
    assert f"{TYPED}</textarea>" in refused.text
    assert site.state(change_set) == "approved"
    author.post(url, opened(author, change_set)[1])
    assert site.state(change_set) == "draft"


def test_findings_are_numbered_by_the_text_in_the_editor(site, as_):
    sql = "select\n  id,\n  status,\n  1 as a,\n  2 as b,\n  3 as c\nfrom raw.orders\n"
    site.push({"views/v.yml": {"name": "marts.v", "sql": "v.sql"}, "views/v.sql": sql})
    change_set = site.propose(files={"views/v.sql": sql.replace("3 as c", "nope")})
    merged = sql.replace("select\n", "-- One\nselect\n  theirs,\n")
    site.push({"views/v.yml": {"name": "marts.v", "sql": "w.sql"}, "views/v.sql": None, "views/w.sql": merged})
    page = words(as_("author").get(f"/change-sets/{change_set}/edit/?path=views/v.sql"))
    assert re.search(r"Line 6, column 3 .*? 6 nope", page)
    assert re.search(r"not in the text here.*? views/w.sql:3:3", page)
    assert "Line 3" not in page


def test_text_comes_back_from_any_refusal_but_only_to_our_own_pages(site, as_, client):
    change_set = site.propose()
    url, form = opened(as_("author"), change_set)
    assert "no revision with that commit" in words(as_("author").get(url[:-4]))
    for page, sent in ((url, form), (f"/change-sets/{change_set}/comment/", {"body": TYPED})):
        assert f"{TYPED}</textarea>" in as_("outsider").post(page, sent, headers=BROWSER).text
        assert "Your session has ended" in words(client.post(page, sent, headers=BROWSER))
        strict = as_("author")
        strict.handler.enforce_csrf_checks = True
        assert "Send it now" in words(strict.post(page, sent, headers=BROWSER))
        assert TYPED not in strict.post(page, sent, headers={"Origin": "https://example.com"}).text
    assert "my secret" not in strict.post("/account/", {"text": "my secret", "unsent": "x"}, headers=BROWSER).text
    site.host.delete("change")
    assert "no longer in the repository" in as_("author").send(url, **form)


def test_proposing_again_takes_what_was_typed_and_keeps_the_rest(site, as_):
    change_set, author = site.propose(title="First", description="Why"), as_("author")
    for typed, wording in (
        ({}, ("First", "Why")),
        ({"title": "Second"}, ("Second", "Why")),
        ({"title": "Third", "description": "How"}, ("Third", "How")),
    ):
        assert "already proposed" in author.send("/change-sets/new/", branch="change", **typed)
        assert ChangeSet.objects.values_list("pk", "title", "description").get() == (change_set, *wording)


def test_a_stale_description_overwrites_nothing_unseen(site, as_):
    change_set, author = site.propose(), as_("author")
    url = author.get(f"/change-sets/{change_set}/describe/", headers=BROWSER).url
    proposing.describe(site.admin, change_set, "Theirs", "Their reasons")
    form = {"title": "Mine", "description": TYPED}
    refused = author.post(url, form)
    assert "It now reads Theirs Their reasons" in words(refused)
    assert TYPED in refused.text
    author.post(url, form | replacing(refused))
    assert ChangeSet.objects.get().title == "Mine"
