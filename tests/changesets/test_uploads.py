import json
from datetime import timedelta

import pytest
from django.utils import timezone

from changesets.actions import applying, environments, proposing, reviewing, sync, tokens, uploads
from changesets.errors import Invalid
from changesets.judging import sweep
from changesets.models import ArtifactUpload, Resource
from changesets.queries import detail
from changesets.syncing.compiled import Checkout
from gates.report import verdict
from tests.support.dbt import MODELS, DbtProject
from tests.support.projects import shop_files
from tests.support.site import CLEAN, refusal, view

EDITED = {"revenue": "select sum(amount) * 2 as total from {{ ref('paid') }}"}
GUARD = {"id": "guard", "predicate": {"structural": {"fact": "touches_exposure"}}, "action": {"type": "block"}}


@pytest.fixture
def ci(site):
    return tokens.authenticate_token(site.token("agent", ["upload"]))


@pytest.fixture
def dbt(site):
    site.host.push("main", dict.fromkeys(shop_files()) | DbtProject().files)
    environments.add_grant(site.admin, "prod", "analysts", "*")


def upload(site, ci, branch, project):
    artifacts = project.artifacts()
    uploads.upload_artifacts(ci, "prod", site.host.head(branch), artifacts.manifest, artifacts.catalog)
    site.work()


def wanting(site, change):
    return " ".join(finding.message for finding in site.report(change).gates[0].findings)


def origins():
    return {each.name: each.change_set_id or each.commit for each in Resource.objects.filter(name__in=MODELS)}


def test_a_dbt_change_waits_for_both_uploads_and_its_own_serve_the_merge(site, ci, dbt):
    change, start = site.propose(files=DbtProject(EDITED).files), site.host.head()
    assert "this revision" in wanting(site, change)
    upload(site, ci, "change", DbtProject(EDITED, schema="ci"))
    assert "this revision" not in wanting(site, change)
    assert "target branch" in wanting(site, change)
    upload(site, ci, "main", DbtProject())
    assert [item.name for item in site.report(change).items] == ["revenue"]

    proposing.submit(site.author, change)
    reviewing.approve(site.reviewer, change)
    applying.apply(site.reviewer, change)
    site.work()
    assert origins() == {"stg_orders": start, "paid": start, "revenue": change}
    upload(site, ci, "main", DbtProject(EDITED))
    assert origins() == {"stg_orders": start, "paid": start, "revenue": change}

    pushed = site.host.push("main", {"dbt_project.yml": "name: shop\nvars: {least: 100}\n"})
    by_variable = DbtProject(EDITED)
    by_variable.manifest["nodes"]["model.shop.paid"]["compiled_code"] += " and amount > 100"
    upload(site, ci, "main", by_variable)
    assert origins() == {"stg_orders": start, "paid": pushed, "revenue": change}

    following = site.propose("following", {"models/notes.md": "Words."})
    judged = detail.detail(site.author, following).judged
    assert (judged.has_head_artifacts, judged.has_base_artifacts) == (False, True)


def test_a_merges_artifacts_keep_the_approval_and_its_models_are_no_direct_push(site, ci, dbt):
    change, other = site.propose(files=DbtProject(EDITED).files), {"other": "select 2 as two"}
    upload(site, ci, "change", DbtProject(EDITED))
    upload(site, ci, "main", DbtProject())
    reviewing.approve(site.reviewer, proposing.submit(site.author, change).pk)
    parents = site.host.push("main", DbtProject(other).files), site.host.head("change")
    upload(site, ci, "main", DbtProject(other))
    assert refusal(applying.apply, site.reviewer, change) == verdict.UNREADABLE.format(gate="Dialect")

    merged = DbtProject(EDITED | other, schema="ci").artifacts()
    for tree, given in ((site.environment.tip_tree, parents), (site.run(change).tree, ("--all", parents[1]))):
        refusal(uploads.upload_artifacts, ci, "prod", "1" * 40, merged.manifest, None, Checkout(tree, given))
    checkout = Checkout(site.run(change).tree, parents)
    uploads.upload_artifacts(ci, "prod", "1" * 40, merged.manifest, merged.catalog, checkout)
    site.work()
    assert site.run(change).outcome == "unchecked"
    assert applying.apply(site.reviewer, change).revision.number == 1
    # Compiled for production, before the branch is next read.
    upload(site, ci, "main", DbtProject(EDITED | other))
    assert origins()["revenue"] == change


def test_files_that_dbt_cannot_read_take_no_new_compile(site, ci, dbt):
    change = site.propose(files=DbtProject(EDITED).files)
    upload(site, ci, "change", DbtProject(EDITED))
    upload(site, ci, "main", DbtProject())
    site.push({"README.md": "Words.", "web/app.ts": "", "policy.yml": {"version": 1, "rules": [GUARD]}})
    ArtifactUpload.objects.update(uploaded_at=timezone.now() - 2 * sweep.ARTIFACTS_KEPT)
    sweep.prune()
    assert uploads.missing_artifacts(ci, "prod") == []
    assert proposing.submit(site.author, change).state == "submitted"
    assert site.environment.followed_tip == site.host.head()

    site.push({"dbt_project.yml": "name: shop\nvars: {least: 100}\n"})
    assert [each.change_set for each in uploads.missing_artifacts(ci, "prod")] == [None, change]
    upload(site, ci, "main", DbtProject())
    assert refusal(proposing.submit, site.author, change) == verdict.UNREADABLE.format(gate="Dialect")
    assert wanting(site, change) == "dbt's artifacts for the merge of this revision have not arrived."


def test_artifacts_that_do_not_fit_are_refused_with_the_cause(site, ci, dbt, settings):
    good, tip = DbtProject().artifacts().manifest, site.host.head()
    native = site.host.push("native", shop_files())
    for commit, manifest, cause in [
        (tip, DbtProject(EDITED).artifacts().manifest, "another commit"),
        (tip, good[:100], "manifest"),
        ("1" * 40, good, "no such commit"),
        ("--all", good, "no such commit"),
        (native, good, "no `dbt:` key"),
    ]:
        assert cause in refusal(uploads.upload_artifacts, ci, "prod", commit, manifest, kind=Invalid)
    settings.RL_UPLOAD_BYTES = 10
    assert "at most" in refusal(uploads.upload_artifacts, ci, "prod", tip, good, kind=Invalid)
    assert not ArtifactUpload.objects.exists()


def test_pruning_keeps_the_artifacts_that_are_in_use(site, ci, dbt):
    change = site.propose(files=DbtProject(EDITED).files)
    for branch, project in (("main", DbtProject()), ("change", DbtProject(EDITED))):
        upload(site, ci, branch, project)
    ArtifactUpload.objects.update(uploaded_at=timezone.now() - 2 * sweep.ARTIFACTS_KEPT)
    sweep.prune()
    assert ArtifactUpload.objects.count() == 2
    proposing.close(site.author, change)
    sweep.prune()
    assert ArtifactUpload.objects.get().commit == site.host.head()


def snapshot(hours_old):
    read = {"table": ["", "marts", "sales"], "column": "status"}
    document = {
        "format": "redline-metabase",
        "version": 1,
        "taken_at": (timezone.now() - timedelta(hours=hours_old)).isoformat(),
        "cards": [{"id": 1, "name": "By status", "reads": [read]}],
        "dashboards": [{"id": 1, "name": "Sales", "cards": [1]}],
    }
    return json.dumps(document).encode()


def test_a_metabase_snapshot_reaches_open_change_sets_and_grows_old(site, ci):
    site.host.push("main", view("sales") | {"policy.yml": {"version": 1, "rules": [GUARD]}})
    sync.sync_now(site.author)
    change = site.approved(files=view("sales", f"{CLEAN} where id > 1"))
    uploads.upload_metabase(ci, "prod", snapshot(hours_old=5))
    assert refusal(applying.apply, site.reviewer, change) == verdict.POLICY_BLOCKS
    assert not site.report(change).impact.metabase.stale

    environments.update_environment(site.admin, "prod", metabase_stale_hours=4)
    site.work()
    assert site.report(change).impact.metabase.stale
    assert "taken later" in refusal(uploads.upload_metabase, ci, "prod", snapshot(hours_old=6), kind=Invalid)
    assert "not JSON" in refusal(uploads.upload_metabase, ci, "prod", b"{", kind=Invalid)
