import html
import re

from changesets.access.actor import OPERATOR
from changesets.actions import environments, people, proposing
from tests.support.pages import tag, words
from tests.support.site import view

HTMX = {"HX-Request": "true"}


def poll_url(response):
    found = re.search(r'hx-get="([^"]+)"', response.text)
    return found and html.unescape(found[1])


def test_it_polls_only_while_something_runs_and_is_redrawn_only_on_a_change(site, as_):
    site.host.push("change", view("change"))
    author = as_("author")
    url = poll_url(author.get(f"/change-sets/{proposing.propose(site.author, 'prod', 'change').pk}/"))
    assert author.get(url, headers=HTMX).status_code == 204
    site.work()
    settled = author.get(url, headers=HTMX)
    assert "Dialect and Catalog passed." in words(settled)
    assert "Differential Not compared" in words(settled)
    assert poll_url(settled) is None


def test_required_approvals_and_owner_groups_are_shown(site, as_):
    people.add_group(OPERATOR, "finance")
    environments.update_environment(OPERATOR, "prod", required_approvals=2)
    change_set = site.approved(files=view("owned", meta={"owner": "finance"}, engines=["duckdb"]))
    page = as_("author").read(f"/change-sets/{change_set}/")
    for said in ("1 of 2", "It needs 1 more approval.", "Owner group finance has yet to approve.", "duckdb only"):
        assert said in page


def test_a_change_with_no_sql_says_so_and_can_be_submitted(site, as_):
    page = as_("author").get(f"/change-sets/{site.propose(files={'NOTES.md': 'Notes'})}/")
    assert "This change has no SQL, so no gates apply." in words(page)
    assert "disabled" not in tag(page, "submit")


def test_the_title_is_edited_by_its_author_alone(site, as_):
    url = f"/change-sets/{site.propose()}/describe/"
    assert as_("reviewer").post(url, {"title": "Theirs"}).status_code == 403
    assert "Mine Draft" in as_("author").send(url, title="Mine")


def test_what_went_unchecked_is_listed_and_never_green(site, as_):
    change_set = site.propose(files={"migrations/<b>.sql": "drop table raw.orders"})
    page = as_("author").get(f"/change-sets/{change_set}/")
    for said in ("Part of this change went unchecked.", "Not checked 1", "No YAML file declares this SQL"):
        assert said in words(page)
    assert "migrations/&lt;b&gt;.sql" in page.text
    assert "has no SQL" not in words(page)
    assert "verdict tone-good" not in page.text
