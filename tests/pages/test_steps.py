from changesets.models import Comment
from tests.support.pages import tag, words
from tests.support.site import view

FAILED = "The Catalog gate failed. Fix what it found and push again."
BROKEN = view("change", "select nothing from raw.orders")


def test_a_forged_post_approves_and_applies_nothing_not_even_a_superusers(site, as_):
    change_set, admin = site.propose(files=BROKEN), as_("admin")
    page = admin.get(f"/change-sets/{change_set}/")
    assert "disabled" in tag(page, "approve")
    assert "disabled" not in tag(page, "submit")
    for step, refused in (("submit", "submitted"), ("approve", "approved"), ("apply", "applied")):
        assert f"Not {refused}. {FAILED}" in admin.send(f"/change-sets/{change_set}/{step}/", revision=1, force=1)
    assert site.state(change_set) == "draft"


def test_a_step_takes_its_role_and_a_post(site, as_):
    change_set = site.submitted()
    url = f"/change-sets/{change_set}/approve/"
    assert [as_(name).post(url).status_code for name in ("author", "outsider")] == [403, 404]
    assert as_("reviewer").get(url).url == f"/change-sets/{change_set}/"
    assert site.state(change_set) == "submitted"


def test_approval_is_for_the_revision_that_was_on_the_page(site, as_):
    change_set = site.submitted()
    site.host.push("change", view("change", "select id from raw.orders"))
    for seen in (1, "unreadable"):
        assert "newer revision" in as_("reviewer").send(f"/change-sets/{change_set}/approve/", revision=seen)
    assert site.state(change_set) == "draft"


def test_closing_and_reopening(site, as_):
    change_set, author = site.propose(), as_("author")
    assert "It is closed" in author.send(f"/change-sets/{change_set}/close/")
    assert tag(author.get(f"/change-sets/{change_set}/"), "submit") is None
    author.send(f"/change-sets/{change_set}/reopen/")
    assert site.state(change_set) == "draft"


def test_a_refused_comment_or_review_hands_its_text_back(site, as_):
    url, reviewer = f"/change-sets/{site.propose()}", as_("reviewer")
    on_no_line = reviewer.post(f"{url}/comment/", {"body": "Typed with care", "path": "views/change.sql", "line": 99})
    on_a_draft = reviewer.post(f"{url}/request-changes/", {"body": "Typed with care", "revision": 1})
    for response, sentence in ((on_no_line, "no such line"), (on_a_draft, "is a draft")):
        assert response.status_code == 409
        assert sentence in words(response)
        assert "Typed with care</textarea>" in response.text
    assert not Comment.objects.exists()
