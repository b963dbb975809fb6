from changesets.actions import sync
from tests.support.pages import tag, words
from tests.support.site import view


def test_evidence_and_what_was_judged(site, as_):
    site.use_plane("duckdb")
    change_set = site.propose(files=view("v", "select id as items from raw.orders"))
    page = as_("author").read(f"/change-sets/{change_set}/gates/")
    for said in (
        "raw.orders none kept",
        "marts.v duckdb 2.",
        "No NULLs",
        site.host.head()[:8],
        "Not compared: one engine",
    ):
        assert said in page


def test_a_conflict_is_said_on_every_tab_and_the_diff_is_still_shown(site, as_):
    change_set = site.propose()
    site.host.push("main", view("change", "select 1 as other"))
    sync.sync_now(site.author)
    site.work()
    pages = [as_("reviewer").read(f"/change-sets/{change_set}/{tab}") for tab in ("", "gates/", "impact/", "changes/")]
    assert all("The branch conflicts with the environment's branch." in page for page in pages)
    assert not any("Passed" in page or "Allowed" in page for page in pages)
    assert "select id, status from raw.orders" in pages[-1]


def test_only_the_blocking_gate_is_open_and_its_findings_take_a_grant(site, as_):
    change_set = site.propose(files=view("v", "select secret_typo from hr.salaries"), by=site.admin)
    url = f"/change-sets/{change_set}/gates/"
    page = as_("admin").get(url)
    assert [gate for gate in ("dialect", "catalog", "dry_run") if " open" in tag(page, f"gate-{gate}")] == ["catalog"]
    assert "secret_typo" in words(page)
    cut = as_("reviewer").get(url)
    assert "Findings are shown to those who have a grant" in words(cut)
    assert "secret_typo" not in cut.text
    assert "salaries" not in cut.text
