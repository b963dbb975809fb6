"""A whole installation in real processes: `rl serve`, `rl plane`, a git host, and the PostgreSQL that the planes use.

`embedded` runs on SQLite and the embedded broker, `services` on PostgreSQL and Redis. Each has two environments:
`prod`, whose plane runs inside the worker, and `apart`, which `rl plane` serves.
"""

import itertools
import json
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager

import httpx
import psycopg

from tests.support.broker import Redis
from tests.support.faults import pausing_git
from tests.support.git import Host
from tests.support.postgres import new_database, own_cluster
from tests.support.processes import RL, ROOT, Background, clean_environment, wait_for
from tests.support.projects import SHOP, shop_files, write_files
from tests.support.server import Server, sign_in

SET_UPS = ("embedded", "services")
ENVIRONMENTS = ("prod", "apart")
PASSWORD = "a long password"
# Every value in the table `app.notes` holds it.
MARKER = "canary"
READS_NOTES = "select id, body from app.notes"
_NOTES = {"tables": [{"name": "app.notes", "columns": {"id": "integer", "body": "text"}}]}


class Deployment(ExitStack):
    def __init__(self, folder, set_up, *flags):
        super().__init__()
        self.folder, self.home, self.set_up, self._flags = folder, folder / "home", set_up, flags
        self._numbers = itertools.count(1)

    def __enter__(self):
        try:
            self._start_services()
            self._seed()
            self.server = self.enter_context(Server(self.home, *self._flags, **self.environment))
            self.plane = self.enter_context(self._plane())
            self.http = self.enter_context(httpx.Client(base_url=self.server.url, timeout=120, verify=False))
        except BaseException:
            self.close()
            raise
        return self

    def _start_services(self):
        self.host = Host(self.folder, shop_files(files={"catalog/app.yml": _NOTES}))
        self.engine = self.enter_context(own_cluster())
        self.source_url = new_database(self.engine)
        with psycopg.connect(self.source_url) as source:
            source.execute(f"create table notes as select id, '{MARKER} ' || id body from generate_series(1, 20) id")
        self.write_plane("prod", duckdb={})
        self.write_plane("apart", duckdb={}, postgres={"dsn": self.engine.url()})
        (self.folder / "tmp").mkdir()
        self.environment = {"RL_SYNC_SECONDS": 3600, "RL_LOG_LEVEL": "debug", "TMPDIR": self.folder / "tmp"}
        self.environment["PATH"] = pausing_git(self.folder / "bin")
        if self.set_up == "services":
            self.database, self.redis = self.enter_context(own_cluster()), self.enter_context(Redis())
            self.environment |= {"DATABASE_URL": new_database(self.database), "BROKER_URL": self.redis.url}

    def _seed(self):
        command = [sys.executable, "-m", "tests.support.seed", self.host.path, self.folder / "prod.yml", PASSWORD]
        variables = clean_environment(RL_HOME=self.home, **self.environment)
        done = subprocess.run(command, env=variables, cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        self.tokens = json.loads(done.stdout)

    def _plane(self):
        home = self.home if self.set_up == "embedded" else self.folder / "no home"
        command = [*RL, "plane", "--env", "apart", "--plane", self.folder / "apart.yml", "--home", home]
        return Background(command, **{name: v for name, v in self.environment.items() if name != "DATABASE_URL"})

    def worker(self, name):
        """A further `rl worker`. With services it shares no file with the server."""
        home = self.home if self.set_up == "embedded" else self.folder / name
        return Background([*RL, "worker", "--home", home], **self.environment)

    def write_plane(self, environment, **engines):
        sources = {"raw": {"files": str(SHOP / "raw")}, "app": {"postgres": self.source_url}}
        write_files(self.folder, {f"{environment}.yml": {"engines": engines, "sources": sources}})

    def wait_for_planes(self):
        wait_for(lambda: len(self.query("select 1 from gates_planerecord")) == len(ENVIRONMENTS), lambda: self.logs)

    @property
    def logs(self):
        return self.server.log + self.plane.log

    def query(self, statement):
        """On the control plane's database."""
        url = self.environment.get("DATABASE_URL")
        with closing(psycopg.connect(url) if url else sqlite3.connect(self.home / "redline.sqlite3", 60)) as database:
            cursor = database.execute(statement)
            rows = cursor.fetchall() if cursor.description else []
            database.commit()
            return rows

    def call(self, user, path, body=None):
        """A GET, or a POST if there is a body."""
        headers = {"Authorization": f"Bearer {self.tokens[user]}", "Connection": "close"}
        return self.http.request("GET" if body is None else "POST", f"/api/v1{path}", json=body, headers=headers)

    def act(self, user, change_set, action, **body):
        return self.call(user, f"/change-sets/{change_set}/{action}", body)

    def push_view(self, sql=READS_NOTES, branch=None, files=None):
        """A branch that adds a view of its own name."""
        name = branch or f"change{next(self._numbers)}"
        view = {f"views/{name}.yml": {"name": f"marts.{name}", "sql": f"{name}.sql"}, f"views/{name}.sql": sql}
        self.host.push(name, view | (files or {}))
        return name

    def propose(self, environment, sql=READS_NOTES, files=None):
        branch = self.push_view(sql, files=files)
        answer = self.call("author", "/change-sets", {"environment": environment, "branch": branch})
        assert answer.status_code == 200, answer.text
        return answer.json()["id"]

    def report(self, change_set):
        answer = self.call("author", f"/change-sets/{change_set}/gates")
        assert answer.status_code == 200, answer.text
        return answer.json()

    def settled(self, change_set):
        def report():
            found = self.report(change_set)
            return found["verdict"]["settled"] and found

        return wait_for(report, lambda: f"a verdict:\n{self.logs[-4000:]}")

    def outcome(self, change_set):
        return self.settled(change_set)["change_set"]["outcome"]

    def submit(self, change_set):
        """As a person would: on a slow machine the first answer may be that the gates still run."""
        self.act("author", change_set, "submit")
        assert self.outcome(change_set) == "passed", self.report(change_set)
        answer = self.act("author", change_set, "submit")
        assert answer.status_code == 200, answer.text

    def approved(self, environment):
        self.submit(change_set := self.propose(environment))
        answer = self.act("reviewer", change_set, "approve", revision=1)
        assert answer.status_code == 200, answer.text
        return change_set

    def attempts(self, change_set):
        latest = f"select run_id from changesets_revision where change_set_id = '{change_set}' order by id desc limit 1"
        return self.query(f"select attempt from gates_run where id = ({latest})")[0][0]

    def dump(self):
        """Every row of the control plane's database."""
        on_postgres = "select tablename from pg_tables where schemaname = 'public'"
        tables = on_postgres if self.set_up == "services" else "select name from sqlite_master where type = 'table'"
        return {name: self.query(f"select * from {name}") for (name,) in self.query(tables)}

    def signed_in(self):
        return closing(sign_in(self.server.url, "admin", PASSWORD))

    @contextmanager
    def source_locked(self):
        with psycopg.connect(self.source_url) as source:
            source.execute("lock table notes")
            yield source

    @contextmanager
    def mid_run(self, environment):
        """A new change set, whose run is held on its plane until the block ends: the table that it reads is locked."""
        with self.source_locked() as source:
            change_set = self.propose(environment)
            waiting = "select 1 from pg_locks where not granted and relation = 'notes'::regclass"
            wait_for(lambda: source.execute(waiting).fetchone(), lambda: f"the plane:\n{self.logs[-4000:]}")
            yield change_set

    def close_all(self):
        """So that later tests do not pay for judging them again."""
        for each in self.call("admin", "/change-sets?view=open").json()["change_sets"]:
            self.act("admin", each["id"], "close")
