import json

from changesets.actions import uploads
from tests.support.dbt import DbtProject
from tests.support.projects import shop_files
from tests.support.site import view


def test_the_page_says_which_dbt_artifacts_have_arrived(site, as_):
    base, head = DbtProject(), DbtProject({"revenue": "select random() as total, nothing_here from {{ ref('paid') }}"})
    site.host.push("main", dict.fromkeys(shop_files()) | base.files)
    url, admin = f"/change-sets/{site.propose(files=head.files, by=site.admin)}/", as_("admin")
    assert "a statement could not be read" in admin.read(url)
    for branch, project, said in (("change", head, "not uploaded yet"), ("main", base, "uploaded")):
        artifacts = project.artifacts()
        uploads.upload_artifacts(site.admin, "prod", site.host.head(branch), artifacts.manifest, artifacts.catalog)
        site.work()
        assert f"dbt artifacts Merged tree: uploaded Target branch: {said}" in admin.read(url)
    assert "in the compiled SQL" in admin.read(f"{url}changes/")


def test_a_metabase_snapshot_is_dated_and_its_dashboards_are_drawn(site, as_):
    site.host.push("main", view("sales"))
    url = f"/change-sets/{site.propose(files=view('sales', 'select id from raw.orders'))}/impact/"
    assert "There is no Metabase snapshot" in as_("author").read(url)
    card = {"id": 1, "name": "By status", "reads": [{"table": ["", "marts", "sales"], "column": "status"}]}
    snapshot = {"format": "redline-metabase", "version": 1, "taken_at": "2020-01-02T03:04:05+00:00", "cards": [card]}
    snapshot["dashboards"] = [{"id": 1, "name": "Weekly sales", "cards": [1]}]
    uploads.upload_metabase(site.admin, "prod", json.dumps(snapshot).encode())
    site.work()
    page = as_("author").read(url)
    assert "Stale Dashboard reach comes from a Metabase snapshot taken 2 Jan 2020" in page
    assert "Weekly sales" in page
    assert "Snapshot taken 2 Jan 2020" in as_("admin").read("/admin/health/")
