"""What people are told, and may do, while a change set is blocked or its checks run."""

import pytest

from changesets.actions import checking, proposing, reviewing, sync
from changesets.actions.common import UNSEEN
from changesets.errors import Refused
from changesets.judging.asking import run_again
from changesets.models import ChangeSet
from changesets.queries import listing
from console.render.formats import render
from tests.pages.test_overview import HTMX, poll_url
from tests.support.pages import Person, tag, words
from tests.support.site import BROKEN, view


def test_a_reviewer_asks_again_and_can_still_approve(site, as_):
    change, reviewer = site.propose(files=view("change", BROKEN)), as_("reviewer")
    url = f"/change-sets/{change}"
    assert "You cannot approve a revision that you submit." in reviewer.read(f"{url}/")
    own = as_("author").get(f"{url}/")
    assert (tag(own, "check-again"), "You cannot approve" in own.text) == (None, False)
    failed = site.run(change)
    reviewer.send(f"{url}/check-again/")
    assert site.run(change) != failed

    site.host.push("change", view("change"))
    assert f"Not submitted. {UNSEEN}" in reviewer.send(f"{url}/submit/", revision=1)
    assert "Dialect and Catalog passed." in reviewer.send(f"{url}/check-again/")
    assert site.state(change) == "draft"
    proposing.submit(site.author, change)

    site.host.push("change", {"a.md": "Unseen."})
    api = Person(headers={"Authorization": f"Bearer {site.token('second_reviewer')}"})
    said = [api.post(f"/api/v1{url}/submit", {}, "application/json").json()["sentence"] for _ in range(2)]
    assert said[0] == UNSEEN
    assert said[1].endswith("As its submitter, you cannot approve it.")
    assert reviewing.approve(site.reviewer, change).state == "approved"


def test_a_push_that_arrives_while_submit_waits_is_unseen_too(site, monkeypatch):
    change = site.propose()

    def push(*_):
        site.host.push("change", {"a.md": "Unseen."})
        sync.sync_now(site.author, "prod")
        site.work()

    monkeypatch.setattr(proposing, "wait_for_answer", push)
    with pytest.raises(Refused, match=UNSEEN):
        checking.submit_seen(site.reviewer, change, 1)
    assert site.state(change) == "draft"


def test_a_blocked_change_set_waits_for_no_reviewer_and_a_conflict_names_its_files(site, as_):
    site.host.push("main", view("orders"))
    clashing = site.approved(files={"a.md": "Ours.", "b.md": "Ours.", "c.md": "Fine."})
    broken, sound = site.submitted("reader", view("reader", "select status from marts.orders")), site.submitted("sound")
    assert "A reviewer can apply it." in as_("author").read(f"/change-sets/{clashing}/")
    site.push({"a.md": "Theirs.", "b.md": "Theirs."} | view("orders", "select id from raw.orders"))

    page, named = as_("author").read(f"/change-sets/{clashing}/changes/"), "conflicts with main in a.md and b.md."
    assert "A reviewer can apply it." not in page
    assert named in page
    assert named in " ".join(render(site.report(clashing), "text").split())
    for change in ChangeSet.objects.filter(pk__in=[broken, sound]):
        run_again(change)
    for _ in ("while they run again", "after"):
        assert [row.change_set.pk for row in listing.change_sets(site.reviewer, "waiting")] == [sound]
        assert listing.waiting_count(site.reviewer) == 1
        site.work()

    proposing.close(site.author, broken)
    found = {state: len(listing.change_sets(site.author, "open", state=state)) for state in ("closed", "submitted")}
    assert found == {"closed": 0, "submitted": 1}


def test_word_that_the_checks_still_run_goes_when_they_end(site, as_, monkeypatch):
    monkeypatch.setattr("changesets.judging.asking.WAIT_SECONDS", 0)
    site.host.push("change", view("change"))
    url, author = f"/change-sets/{proposing.propose(site.author, 'prod', 'change').pk}", as_("author")
    early = author.post(f"{url}/submit/", {"next": f"{url}/gates/"}, follow=True)
    outside, _, live = early.text.partition('id="live"')
    assert "Not submitted" not in outside
    assert "Not submitted. The checks are still running." in live
    sync.sync_now(site.author)
    site.work()
    ended = words(author.get(poll_url(early), headers=HTMX))
    assert "still running" not in ended
    assert "Press Submit again." in ended
    author.send(f"{url}/submit/")
    assert "Press Submit again." not in author.read(f"{url}/", early="submit")
