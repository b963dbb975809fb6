"""Real SIGKILLs and real outages. It is one module, so that each set-up is started once."""

import base64
import json
import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest

from gates.report.verdict import COULD_NOT_RUN
from gates.runs.leases import ATTEMPTS
from gates.runs.messages import PLANE_ANSWER, PLANE_RUN
from tests.support.deployment import MARKER, READS_NOTES
from tests.support.faults import broker_down, lose_git_cache, on_small_disk, paused_push, send_again, tapped, task_of
from tests.support.git import git
from tests.support.manual import follow, shell_blocks
from tests.support.processes import is_running, run_rl, wait_for

DRY_RUN_COULD_NOT_RUN = COULD_NOT_RUN.format(gate="Dry run")


def merges_of(deployed, change_set):
    return git(deployed.host.path, "log", "main", "--format=%H", f"--grep=Change-Set: {change_set}").split()


def test_a_change_set_goes_through_a_plane_apart_to_the_branch(deployed):
    change_set = deployed.approved("apart")
    assert [gate["state"] for gate in deployed.report(change_set)["gates"]] == ["passed"] * 4
    applied = deployed.act("reviewer", change_set, "apply").json()
    assert [applied["applied_commit"]] == [deployed.host.head()] == merges_of(deployed, change_set)


def test_the_plane_has_no_tie_to_the_control_database(deployed):
    plane = deployed.plane.process
    assert "DATABASE_URL" not in plane.environ()
    assert not any("redline.sqlite3" in file.path for file in plane.open_files())
    assert not (deployed.folder / "no home").exists()


def test_a_run_outlives_its_worker_which_is_restarted(deployed):
    with deployed.mid_run("prod") as change_set:
        worker = deployed.server.part("worker")
        sandboxes = worker.children(recursive=True)
        worker.kill()
    assert (deployed.outcome(change_set), deployed.attempts(change_set)) == ("passed", 2)
    assert sandboxes
    assert not any(map(is_running, sandboxes))


def test_a_run_outlives_its_plane_which_leaves_no_database_behind(deployed):
    def scratch_databases():
        with psycopg.connect(deployed.engine.url()) as engine:
            return set(engine.execute("select datname from pg_database where datname ~ '^redline_run_'").fetchall())

    with deployed.mid_run("apart") as change_set:
        left = wait_for(scratch_databases)
        deployed.plane.kill_family()
    deployed.plane.start()
    assert deployed.outcome(change_set) == "passed"
    assert deployed.attempts(change_set) > 1
    wait_for(lambda: not left & scratch_databases(), "the sweep of the engine")


def test_with_no_plane_a_run_is_tried_a_few_times_and_then_could_not_run(deployed):
    with deployed.mid_run("apart") as change_set:
        deployed.plane.kill()
    try:
        verdict = deployed.settled(change_set)["verdict"]
    finally:
        deployed.plane.start()
    assert (verdict["exit_code"], verdict["approve"]) == (1, {"allowed": False, "sentence": DRY_RUN_COULD_NOT_RUN})
    assert deployed.attempts(change_set) == ATTEMPTS
    deployed.submit(change_set)


def test_a_run_outlives_the_whole_server_which_leaves_no_cluster_or_sample_behind(deployed):
    def folders():
        found = set()
        for member in deployed.server.family():
            with suppress(psutil.Error):
                found |= {word for word in member.cmdline() if "/redline-pg-" in word}
        return [Path(folder) for folder in found]

    deployed.write_plane("prod", duckdb={}, postgres={"managed": True})
    with deployed.mid_run("prod") as change_set:
        left = wait_for(folders)
        deployed.server.kill_family()
        deployed.plane.kill_family()
        left += (deployed.folder / "tmp").glob("redline-sample-*")
    deployed.server.start()
    deployed.plane.start()
    assert [gate["state"] for gate in deployed.settled(change_set)["gates"]] == ["passed"] * 4
    wait_for(lambda: not any(folder.exists() for folder in left), lambda: f"the sweep of {left}")
    deployed.close_all()
    deployed.write_plane("prod", duckdb={})


def test_runs_go_on_while_the_broker_is_down_and_after_it_has_lost_everything(deployed):
    with ExitStack() as outage:
        with deployed.mid_run("apart") as on_plane:
            outage.enter_context(broker_down(deployed))
        meanwhile = deployed.propose("prod")
        assert deployed.outcome(meanwhile) == "passed"
        assert deployed.report(on_plane)["verdict"]["submit"]["allowed"] is False
        if deployed.set_up == "services":
            assert deployed.http.get("/readyz").status_code == 503
    assert deployed.outcome(on_plane) in ("passed", "could_not_run")
    wait_for(lambda: deployed.http.get("/readyz").status_code == 200)
    deployed.submit(on_plane)


def test_an_engine_or_a_source_that_is_gone_is_no_pass_and_no_failure(deployed):
    deployed.engine.stop()
    try:
        no_engine, no_source = deployed.propose("apart", "select id from raw.orders"), deployed.propose("prod")
        assert (deployed.outcome(no_engine), deployed.outcome(no_source)) == ("could_not_run", "could_not_run")
        assert deployed.act("author", no_source, "submit").status_code == 409
    finally:
        deployed.engine.start()
    deployed.submit(no_engine)
    deployed.submit(no_source)


def test_nothing_is_applied_while_the_git_host_is_gone(deployed):
    change_set = deployed.approved("prod")
    away = deployed.host.path.rename(deployed.folder / "away.git")
    try:
        answers = [deployed.act("reviewer", change_set, "apply"), deployed.act("author", change_set, "submit")]
        assert [answer.status_code for answer in answers] == [409, 409]
        assert all(each["sync_error"] for each in deployed.call("author", "/sync", {}).json()["environments"])
    finally:
        away.rename(deployed.host.path)
    deployed.settled(change_set)
    lose_git_cache(deployed)
    assert deployed.act("reviewer", change_set, "apply").json()["state"] == "applied"


def test_the_database_going_down_is_a_503_and_loses_no_run(deployed):
    if deployed.set_up == "embedded":
        with (
            deployed.mid_run("prod") as change_set,
            closing(sqlite3.connect(deployed.home / "redline.sqlite3")) as file,
        ):
            file.execute("begin exclusive")
            assert deployed.report(change_set)["verdict"]["settled"] is False
    else:
        with deployed.mid_run("prod") as change_set:
            deployed.database.stop()
        try:
            statuses = [deployed.http.get(path).status_code for path in ("/healthz", "/readyz")]
            answer = deployed.call("author", "/change-sets")
        finally:
            deployed.database.start()
        assert (*statuses, answer.status_code, answer.json()["error"]) == (200, 503, 503, "unavailable")
    assert deployed.outcome(change_set) == "passed"


def test_messages_delivered_again_change_nothing(deployed):
    with tapped(deployed) as sent:
        change_set = deployed.propose("apart")
        passed = deployed.settled(change_set)
    assert {PLANE_RUN, PLANE_ANSWER} <= {task_of(body) for _, body in sent}
    send_again(deployed, sent)
    assert deployed.report(change_set) == passed

    deployed.push_view("select cast(body as integer) as number from app.notes", passed["change_set"]["branch"])
    with deployed.source_locked():
        deployed.call("author", "/sync", {"environment": "apart"})
        send_again(deployed, sent)
        assert deployed.report(change_set)["verdict"]["submit"]["allowed"] is False
    assert deployed.outcome(change_set) == "failed"


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_crash_at_the_push_of_apply_applies_once_or_not_at_all(deployed, moment):
    def apply():
        with suppress(httpx.HTTPError):
            deployed.act("reviewer", change_set, "apply")

    change_set = deployed.approved("prod")
    with paused_push(deployed, moment, apply):
        web = deployed.server.part("console.server.web")
        for process in (web, *web.children(recursive=True)):
            process.kill()
    deployed.call("author", "/sync", {})
    expected = {"before": ("approved", 0), "after": ("applied", 1)}[moment]
    assert (deployed.report(change_set)["change_set"]["state"], len(merges_of(deployed, change_set))) == expected
    deployed.act("reviewer", change_set, "apply")
    assert [deployed.report(change_set)["change_set"]["applied_commit"]] == merges_of(deployed, change_set)


def test_no_row_value_leaves_the_plane_when_runs_fail(deployed):
    failing = {
        "select cast(body as integer) as number from app.notes": "failed",
        "select id, (select body from app.notes) as body from app.notes": "failed",
        "select id, body, id / 2 as half from app.notes": "failed",
        READS_NOTES: "passed",
    }
    with tapped(deployed) as sent:
        made = {deployed.propose("apart", sql): outcome for sql, outcome in failing.items()}
        made[deployed.propose("prod", next(iter(failing)))] = "failed"
        # The source does not fit its declared type.
        misfit = {"catalog/app.yml": {"tables": [{"name": "app.notes", "columns": {"id": "integer", "body": "date"}}]}}
        made[deployed.propose("apart", "select body from app.notes", misfit)] = "could_not_run"
        assert {change_set: deployed.outcome(change_set) for change_set in made} == made

    with deployed.signed_in() as browser:
        paths = [f"/change-sets/{change_set}/{tab}" for change_set in made for tab in ("", "gates/", "impact/")]
        pages = [browser.get(path).raise_for_status().text for path in paths]
    seen = {
        "pages": pages,
        "API": [deployed.report(change_set) for change_set in made],
        "messages": [(body, base64.b64decode(json.loads(body)["body"])) for _, body in sent],
        "logs": deployed.logs,
        "database": deployed.dump(),
        "home": [file.read_bytes() for file in deployed.home.glob("*.sqlite3*")] or ["none"],
    }
    assert all(seen.values())
    assert [place for place, content in seen.items() if MARKER in str(content).lower()] == []


def test_a_full_disk_is_a_refusal_and_never_a_pass(deployed):
    with on_small_disk(deployed) as full:
        earlier = deployed.approved("prod")
        broken = deployed.push_view("select cast(body as integer) as number from app.notes")
        with full():
            proposal = deployed.call("author", "/change-sets", {"environment": "prod", "branch": broken})
            applying = deployed.act("reviewer", earlier, "apply")
            for answer in (proposal, applying):
                assert answer.status_code in (409, 503), answer.text
                assert "disk" in answer.json()["sentence"] or "space" in answer.json()["sentence"]
            assert deployed.report(earlier)["change_set"]["state"] == "approved"
            assert merges_of(deployed, earlier) == []
        later = deployed.call("author", "/change-sets", {"environment": "prod", "branch": broken}).json()["id"]
        assert deployed.outcome(later) == "failed"
        assert deployed.act("reviewer", earlier, "apply").json()["state"] == "applied"


def test_the_manuals_backup_and_restore_bring_back_what_there_was(deployed):
    heading = {"embedded": "With SQLite", "services": "With PostgreSQL"}[deployed.set_up]
    back_up, restore = shell_blocks("operating.md", heading)
    variables = deployed.environment | {"RL_HOME": deployed.home, "BACKUP": deployed.folder / "backup"}
    kept, applied_since = deployed.approved("prod"), deployed.approved("prod")
    follow(back_up, **variables)
    lost = deployed.propose("prod")
    assert deployed.act("reviewer", applied_since, "apply").status_code == 200

    deployed.server.stop()
    deployed.query("insert into django_migrations (app, name, applied) values ('gates', '9999_later', '2100-01-01')")
    refused = run_rl("serve", "--port", 0, **variables)
    assert (refused.returncode, "newer release" in refused.stderr) == (2, True)
    follow(restore, **variables)
    deployed.server.start()

    assert deployed.call("author", f"/change-sets/{lost}").status_code == 404
    deployed.call("author", "/sync", {})
    assert deployed.report(applied_since)["change_set"]["state"] == "applied"
    assert deployed.outcome(kept) == "passed"
    assert deployed.act("reviewer", kept, "apply").json()["state"] == "applied"
