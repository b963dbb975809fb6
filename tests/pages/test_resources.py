from changesets.actions import applying, sync
from tests.support.site import view


def test_a_resource_shows_its_sql_and_the_change_set_that_brought_it(site, as_):
    applying.apply(site.reviewer, site.approved(title="Bring it"))
    site.work()
    author = as_("author")
    assert "marts.change View" in author.read("/resources/", kind="view")
    page = author.read("/resources/prod/", name="marts.change")
    assert "select id, status from raw.orders" in page
    assert "Bring it" in page
    assert "pushed straight" not in page


def test_what_has_no_grant_is_not_there(site, as_):
    site.work()
    assert "hr.salaries" in as_("admin").read("/resources/")
    assert "hr.salaries" not in as_("author").read("/resources/")
    assert as_("author").get("/resources/prod/?name=hr.salaries").status_code == 404


def test_warnings_are_listed_for_admins_by_state(site, as_):
    site.host.push("main", view("rushed", "select nothing from raw.orders"))
    sync.sync_now(site.admin)
    site.work()
    admin = as_("admin")
    assert "marts.rushed Failed prod" in admin.read("/warnings/", environment="prod", state="failed")
    assert "No warnings" in admin.read("/warnings/", state="could_not_run")
    assert as_("reviewer").get("/warnings/").status_code == 403
    assert "Warning: this was pushed straight" in as_("author").read("/resources/prod/", name="marts.rushed")


def test_a_warning_says_which_push_broke_a_reviewed_model(site, as_):
    applying.apply(site.reviewer, site.approved(files=view("base") | view("reader", "select id from marts.base")))
    site.work()
    commit = site.push(dict.fromkeys(view("base")))
    assert "nothing is held up" in as_("admin").read("/warnings/")
    page = as_("admin").read("/resources/prod/", name="marts.reader")
    assert f"at {commit[:7]}" in page
    assert "changed its declaration or something that it reads" in page
    assert "no applied change set" not in page


def test_a_broken_policy_never_reads_as_holding_nothing_up(site, as_):
    site.push({"policy.yml": "rules: ["})
    listed, page = as_("admin").read("/warnings/"), as_("admin").read("/resources/prod/", name="policy.yml")
    assert "Change sets of prod are blocked" in listed
    assert "Every change set is blocked" in page
    assert "held up" not in listed + page
