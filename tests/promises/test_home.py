"""A home that the release wrote opens whole under today's `rl serve`. The tests of one database run in order."""

import html
import json
import re
import sqlite3
from contextlib import closing

import httpx
import psycopg
import pytest

from gates.common.serial import from_json, to_json
from gates.report.document import Report
from tests.promises.home import RELEASED, open_sqlite, restore_files, restore_postgres, rows_in
from tests.promises.surface import key_paths
from tests.support.git import git
from tests.support.postgres import needs_postgres, new_database
from tests.support.processes import RL, ROOT, Background, wait_for
from tests.support.server import Server, push, sign_in

pytestmark = needs_postgres

PASSWORD = "an example password"
IDS, ANSWERS, ADMIN_KEYS = (
    json.loads((RELEASED / "home" / f"{name}.json").read_text())
    for name in ("change-sets", "api-answers", "admin-keys")
)
# What a person did or wrote, as opposed to what the server works out anew.
KEPT_OF_A_CHANGE_SET = ("id", "title", "description", "branch", "author", "state", "revision", "applied_commit")


class Upgraded(Server):
    def api(self, user, path, body=None):
        headers = {"Authorization": f"Bearer rl_example_{user}"}
        method = "GET" if body is None else "POST"
        return httpx.request(method, f"{self.url}/api/v1{path}", json=body, headers=headers, timeout=120, verify=False)

    def read(self, path):
        response = self.api("admin", path)
        assert response.status_code == 200, f"{path}: {response.text}"
        return response.json()

    def query(self, sql):
        url = self.environment.get("DATABASE_URL")
        with closing(psycopg.connect(url) if url else sqlite3.connect(self.home / "redline.sqlite3")) as database:
            return database.execute(sql).fetchall()


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def server(request, tmp_path_factory):
    """With no worker, so that what it shows is what was stored."""
    home, environment = tmp_path_factory.mktemp("home"), {}
    repository = restore_files(home)
    if request.param == "postgres":
        environment["DATABASE_URL"] = new_database()
        restore_postgres(home, environment["DATABASE_URL"])
    else:
        with open_sqlite(home, home / "redline.sqlite3"):
            pass
    with Upgraded(home, "--workers", "0", "--web-processes", "1", **environment) as running:
        running.repository = repository
        yield running


def lost_from(old, new, path=""):
    """Where `new` lacks or contradicts `old`. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [each for key in old for each in lost_from(old[key], new.get(key, ...), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [each for pair in zip(old, new, strict=True) for each in lost_from(*pair, f"{path}[]")]
    return [] if old == new else [f"{path}: {old!r} became {new!r}"]


def test_every_stored_report_loads_with_nothing_lost():
    with open_sqlite("") as database:
        reports = [json.loads(text) for (text,) in database.execute("select report from gates_run where report != ''")]
    assert len(reports) > len(IDS)
    assert [each for old in reports for each in lost_from(old, to_json(from_json(Report, old)))] == []


def test_it_is_migrated_and_keeps_its_rows(server):
    files = {(file.parts[-3], file.stem) for file in ROOT.glob("*/migrations/0*.py")}
    assert files <= set(server.query("select app, name from django_migrations"))
    with open_sqlite(server.home) as database:
        before = {table: len(rows) for table, (_, rows) in rows_in(database).items()}
    assert [table for table in before if server.query(f"select count(*) from {table}")[0][0] < before[table]] == []
    with pytest.raises((sqlite3.IntegrityError, psycopg.errors.RaiseException), match="never edited"):
        server.query("update changesets_auditevent set actor = ''")


def test_the_api_reads_what_was_stored(server):
    listed = {each["id"]: each for each in server.read("/change-sets")["change_sets"]}
    assert {each["state"] for each in listed.values()} == {"draft", "submitted", "approved", "applied", "closed"}
    for old in ANSWERS["/change-sets"]["change_sets"]:
        path, kept = f"/change-sets/{old['id']}", {key: old[key] for key in KEPT_OF_A_CHANGE_SET}
        assert lost_from(kept, listed[old["id"]]) == lost_from(kept, server.read(path)) == []
        stored, report = ANSWERS[f"{path}/gates"], server.read(f"{path}/gates")
        assert stored.keys() <= report.keys()
        # An open one may be waiting to be judged by this release.
        if old["state"] in ("applied", "closed"):
            parts = {key: stored[key] for key in ("gates", "impact", "policy", "items", "judged")}
            assert lost_from(parts, report) == []
    assert lost_from(ANSWERS["/warnings"], server.read("/warnings")) == []
    for path in ("/me", "/environments", "/change-sets"):
        assert key_paths(ANSWERS[path]) <= key_paths(server.read(path))


def test_tokens_and_grants_mean_what_they_meant(server):
    for user in ("author", "reviewer", "admin", "agent"):
        assert server.api(user, "/me").json()["name"] == user
    assert server.api("revoked", "/me").status_code == 401
    assert server.api("author", "/warnings").status_code == 403
    with closing(sign_in(server.url, "author", PASSWORD)) as browser:
        page = browser.get("/resources/").text
    assert "raw.orders" in page
    assert "hr.salaries" not in page


def test_every_page_renders(server):
    assert server.api("admin", "/sync", {}).status_code == 200
    fixed = [route for route in (RELEASED / "routes.txt").read_text().split() if re.fullmatch(r"[\w/.-]+", route)]
    paths = [route for route in fixed if not route.startswith(("/api/", "/oidc/", "/sign-", "/sync/"))]
    paths += [f"/change-sets/{each}/{tab}" for each in IDS.values() for tab in ("", "changes/", "gates/", "impact/")]
    paths += [f"/admin/environments/prod/{tab}" for tab in ("", "access/", "notices/")]
    paths += [f"/admin/people/{number}/" for (number,) in server.query("select id from auth_user")]
    paths += ["/healthz", "/api/v1/docs", "/api/v1/openapi.json"]
    with closing(sign_in(server.url, "admin", PASSWORD)) as browser:
        resources = set(re.findall(r'href="(/resources/prod/[^"]+)"', browser.get("/resources/").text))
        pages = {path: browser.get(path, follow_redirects=True) for path in (*paths, *map(html.unescape, resources))}
    assert len(resources) > 10
    assert {path: page.status_code for path, page in pages.items() if page.status_code != 200} == {}
    for path, words in [
        (f"/change-sets/{IDS['clean']}/", "Yes: net of tax, in €."),
        (f"/change-sets/{IDS['clean']}/", "Say what the margin is."),
        (f"/change-sets/{IDS['clean']}/changes/", "Is this net of tax?"),
        ("/warnings/", "late_orders"),
        ("/admin/audit.csv", "change_set.applied"),
        ("/admin/tokens/", "revoked"),
        ("/admin/environments/prod/notices/", "team@example.com"),
    ]:
        assert words in pages[path].text, path


def test_rl_admin_lists_it_under_the_same_keys(server):
    assert {noun: set(keys) - key_paths(server.admin(noun, "list")) for noun, keys in ADMIN_KEYS.items()} == {
        noun: set() for noun in ADMIN_KEYS
    }


def test_open_change_sets_are_judged_again_and_an_approved_one_is_applied(server):
    tip = push(server.repository, "main", {"NOTES.md": "The branch moves on.\n"})
    assert server.api("admin", "/sync", {}).status_code == 200

    def judged_again(name):
        report = server.read(f"/change-sets/{IDS[name]}/gates")
        # After a minute with no worker it is settled too, as one that could not run.
        return report["verdict"]["settled"] and (report["judged"] or {}).get("tip") == tip and report

    with Background([*RL, "worker", "--home", server.home], **server.environment) as worker:
        for name in ("clean", "catalog", "dry_run", "differential", "policy_block"):
            report = wait_for(lambda name=name: judged_again(name), lambda: f"a verdict:\n{worker.log[-4000:]}")
            old = ANSWERS[f"/change-sets/{IDS[name]}/gates"]
            assert report["verdict"]["blocked_by"] == old["verdict"]["blocked_by"], name
            assert [gate["state"] for gate in report["gates"]] == [gate["state"] for gate in old["gates"]], name
            assert report["impact"]["metabase"], "the uploaded snapshot was not read"
        applied = server.api("reviewer", f"/change-sets/{IDS['clean']}/apply", {"revision": 2})
    assert applied.status_code == 200, applied.text
    assert server.read(f"/change-sets/{IDS['clean']}")["applied_commit"] == git(server.repository, "rev-parse", "main")
    assert git(server.repository, "show", "main:views/category_margin.sql").startswith("-- Net of tax.")
    assert "Traceback" not in server.log
