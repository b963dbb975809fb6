"""Has a release write a home and project files, and keeps them as text. See tests/data/released/README.md.

The product and `tests.support` are the release's own here.
"""

import hashlib
import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from surface import key_paths

from tests.support import metabase as mb
from tests.support.git import git
from tests.support.postgres import new_database
from tests.support.processes import run_rl, wait_for
from tests.support.server import Demo

PASSWORD = "an example password"
ACTIONS = """
from changesets.actions import destinations, tokens
from changesets.actor import OPERATOR
destinations.add_destination(OPERATOR, "prod", "team", "email", "team@example.com")
tokens.revoke_token(OPERATOR, tokens.issue_token(OPERATOR, "author", "revoked", ["read"])[0].pk)
"""
LOCAL_COMMANDS = [
    "check --base main",
    "check --all",
    "impact --base main --metabase ../metabase.json",
    "policy validate",
    "policy test",
    "catalog diff",
]
ADMIN_NOUNS = ("env", "user", "group", "role", "grant", "token")


def succeed(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def write_json(path, document):
    """One line for each entry, so that a search finds it."""
    lines = (f"{json.dumps(key)}: {json.dumps(value, separators=(',', ':'))}" for key, value in document.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_data(out):
    from console.demo import data

    with patch.multiple(data, CUSTOMERS=20, ORDERS=60, _AS_PARQUET=()):
        data.write_data(out / "data")


def write_snapshot(out):
    cards = [
        mb.card(1, mb.built(source_table=mb.SALES)),
        mb.card(2, mb.native("select ordered_on, revenue from marts.daily_revenue")),
        mb.card(3, mb.native("select channel, orders from marts.by_channel")),
    ]
    with mb.serving(mb.answers(cards, [mb.dashboard(1, "Board pack", 1, 2, 3)])) as server:
        words = ("--metabase-url", server.url, "--database-id", 7, "-o", out / "metabase.json")
        succeed(run_rl("metabase-extract", *words, METABASE_API_KEY=mb.KEY))
    snapshot = out / "metabase.json"
    text = snapshot.read_text().replace(server.url, "https://metabase.example.com")
    # Stale from the start, so that the answers do not change as it ages.
    snapshot.write_text(text.replace(json.loads(text)["taken_at"], "2024-01-01T00:00:00Z"))


def write_project(out):
    """`rl init` and `rl policy init`, and what the local commands then say of an edit."""
    project = out / "project"
    (project / "sql").mkdir(parents=True)
    model = project / "sql" / "by_channel.sql"
    model.write_text("select channel, count(*) as orders from raw.orders group by channel\n")
    succeed(run_rl("init", "--files", "raw=../data/raw", "--sql", "marts=sql", cwd=project))
    shutil.rmtree(model.parent)  # `rl init` has copied it
    succeed(run_rl("policy", "init", cwd=project))
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(out, f"{scratch}/copy"), "project")
        for words in (("init", "--initial-branch=main"), ("add", "."), ("commit", "-m", "Start")):
            git(copy, *words)
        for file in copy.rglob(model.name):
            file.write_text(file.read_text().replace("count(*)", "count(shipped_on)"))
        said = {command: run_rl(*command.split(), "-o", "json", cwd=copy) for command in LOCAL_COMMANDS}
    for command, done in said.items():
        assert done.stdout, f"{command}: {done.stderr}"
    keys = {
        c: {"exit": done.returncode, "keys": sorted(key_paths(json.loads(done.stdout)))} for c, done in said.items()
    }
    write_json(out / "project-answers.json", keys)


def live(demo, out):
    """Takes the demo's change sets into every state."""

    def act(user, name, verb, **body):
        demo.settled(name, user)
        answer = demo.api(user, f"/change-sets/{demo.change_sets[name]}/{verb}", body)
        assert answer.status_code == 200, answer.text

    program = f"from console.server.startup import load_django; load_django({str(demo.home)!r})\n{ACTIONS}"
    subprocess.run([sys.executable, "-c", program], check=True)
    for name in ("author", "reviewer", "admin"):
        demo.admin("user", "password", name, "--password-stdin", stdin=PASSWORD)
    succeed(demo.rl("admin", "upload", "--metabase", out / "metabase.json"))
    act("author", "refactor", "submit")
    act("reviewer", "refactor", "approve", revision=1, body="The same rows.")
    act("reviewer", "refactor", "apply")
    for name in ("dialect", "hidden_table", "unreadable", "agent"):
        demo.settled(name, "admin")
        act("admin", name, "close", reason="Not needed after all.")
    act("author", "clean", "submit")
    act("reviewer", "clean", "comments", body="Is this net of tax?", path="views/category_margin.sql", line=2)
    act("reviewer", "clean", "request-changes", revision=1, body="Say what the margin is.")
    path = "views/category_margin.sql"
    demo.push("category-margin", {path: f"-- Net of tax.\n{demo.git('show', f'category-margin:{path}')}\n"})
    demo.api("admin", "/sync", {})
    act("author", "clean", "comments", body="Yes: net of tax, in €.")
    act("author", "clean", "submit")
    act("reviewer", "clean", "approve", revision=2)
    act("author", "no_sql", "submit")
    for name in demo.change_sets:
        demo.settled(name, "admin")
    wait_for(lambda: demo.api("admin", "/warnings").json()["warnings"])
    with sqlite3.connect(demo.home / "redline.sqlite3") as database:
        under_way = "select count(*) from gates_run where stage not in ('done', 'superseded')"
        wait_for(lambda: database.execute(under_way).fetchone() == (0,))


def write_home(out, home):
    with Demo(home) as demo:
        live(demo, out)
        paths = ["/me", "/environments", "/warnings", "/change-sets"]
        paths += [f"/change-sets/{each}{part}" for each in demo.change_sets.values() for part in ("", "/gates")]
        answers = {path: demo.api("admin", path).json() for path in paths}
        admin = {noun: sorted(key_paths(demo.admin(noun, "list"))) for noun in ADMIN_NOUNS}
        url = demo.url
    database = sqlite3.connect(home / "redline.sqlite3")
    for (user, name), in_clear in {**{(u, "demo"): u for u in demo.users}, ("author", "revoked"): "revoked"}.items():
        digest = hashlib.sha256(f"rl_example_{in_clear}".encode()).hexdigest()
        owner = "(select id from auth_user where username = ?)"
        database.execute(
            f"update changesets_token set digest = ? where name = ? and user_id = {owner}", (digest, name, user)
        )
    database.execute("update changesets_environment set webhook_secret = 'example'")
    database.execute("update changesets_destination set secret = 'example'")
    database.execute("update gates_workerrecord set name = 'worker-' || id")
    database.commit()

    def placeless(text):
        return text.replace(str(home), "{HOME}").replace(url, "http://127.0.0.1:8000")

    folder = out / "home"
    folder.mkdir()
    (folder / "sqlite.sql").write_text(placeless("\n".join(database.iterdump())) + "\n")
    (folder / "repository.export").write_text(git(demo.repository, "fast-export", "--all") + "\n")
    shutil.copy(demo.repository.parent / "plane.yml", folder)
    write_json(folder / "api-answers.json", json.loads(placeless(json.dumps(answers))))
    write_json(folder / "admin-keys.json", admin)
    write_json(folder / "change-sets.json", demo.change_sets)


def write_postgres_schema(out, home):
    from gates.plane.engines.cluster import find_binaries

    url = new_database()
    succeed(run_rl("admin", "user", "list", RL_HOME=home, DATABASE_URL=url))
    command = [Path(find_binaries(), "pg_dump"), "--schema-only", "--no-owner", "--no-privileges", url]
    dump = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    # Comments, psql's own commands and settings differ with the version of pg_dump.
    kept = [line for line in dump.splitlines() if line and not re.match(r"--|\\|SET |SELECT ", line)]
    (out / "home" / "postgres-schema.sql").write_text("\n".join(kept) + "\n")


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    write_data(target)
    write_snapshot(target)
    write_project(target)
    with tempfile.TemporaryDirectory() as temporary:
        write_home(target, Path(temporary).resolve() / "home")
        write_postgres_schema(target, Path(temporary) / "other")
