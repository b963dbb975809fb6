"""Many clients at once on PostgreSQL and Redis, while two workers and a plane are killed in turn.

    python -m benchmarks.soak [--change-sets 500] [--clients 20] [--kill-every 5] [--minutes 60]

It starts everything itself on loopback, stops by itself, and exits 1 if any figure that must be 0 is not.
"""

import argparse
import itertools
import json
import random
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.deployment import Deployment
from tests.support.git import git
from tests.support.server import push

# Each change set edits a model that has a reader, and tests on both. Its SQL, and what must refuse it.
MODEL = "select {id} as id, {code} as code, {amount} as amount from app.notes"
SOUND = {"id": "id", "code": "cast(id as text)", "amount": "id + {number}"}
READER = "select id, cast(code as integer) + amount as total from marts.{name}"
CLEAN = ({}, None)
FAULTY = (
    ({"id": "ifnull(id, 0)"}, "dialect"),
    ({"id": "missing"}, "catalog"),
    ({"id": "cast(body as integer)"}, "dry_run"),
    ({"amount": "(2 * id + 2 * {number} + 1) / 2"}, "differential"),
    ({"code": "body"}, "reader"),
    ({"amount": "nullif(id, 7) + {number}"}, "test"),
)
# Of every ten: six are faulty, three are approved and closed, and one is applied.
APPLIED_SLOT = 9
# One in so many begins with a revision of the opposite verdict, which is superseded while it is queued or runs.
REVISED_EVERY = 3
MUST_BE_ZERO = (
    "false passes",
    "false failures",
    "unfinished",
    "stuck runs",
    "double applies",
    "lost applies",
    "5xx",
    "passes without readers and tests",
)
DRAIN_SECONDS = 300


class OutOfTime(Exception):
    pass


def model_of(number):
    """One that is applied has its own, or the others would conflict with it."""
    return f"soak{number}" if number % 10 == APPLIED_SLOT else "soak"


def sql_of(edit, number):
    return MODEL.format(**SOUND | edit).format(number=number)


def project_files(change_sets):
    files = {}
    for name in {model_of(number) for number in range(change_sets)}:
        for model, sql in ((name, sql_of({}, 0)), (f"{name}_reader", READER.format(name=name))):
            files[f"views/{model}.sql"] = sql
            files[f"views/{model}.yml"] = f"name: marts.{model}\nsql: {model}.sql\nkey: [id]\n"
        files[f"views/{name}.yml"] += "tests: [{not_null: amount}]\n"
    return files


def refuser_in(report):
    """The gate or, where the edited model itself ran, the reader or the test."""
    gate, evidence = report["verdict"]["blocked_by"], report["gates"][2]["evidence"]
    kinds = (kind for kind in ("reader", "test") if "failed" in outcomes_of(evidence, f"{kind}s"))
    return next(kinds, gate) if gate == "dry_run" else gate


def was_built(report):
    evidence = report["gates"][2]["evidence"]
    return (outcomes_of(evidence, "readers"), outcomes_of(evidence, "tests")) == ({"ran"}, {"passed"})


def outcomes_of(evidence, key):
    return {each["outcome"] for each in evidence.get(key, ())}


class Soak:
    def __init__(self, deployment, deadline):
        self.deployment, self.deadline = deployment, deadline
        self.counts, self.waits, self.applied = Counter(), [], []
        self._lock = threading.Lock()

    def count(self, name, amount=1):
        with self._lock:
            self.counts[name] += amount

    def call(self, user, path, body=None):
        """The answer's document, or None for a refusal."""
        if time.monotonic() > self.deadline:
            raise OutOfTime
        answer = self.deployment.call(user, path, body)
        self.count("requests")
        self.count("5xx", answer.status_code >= 500)
        return answer.json() if answer.is_success else None

    def until_done(self, user, path, body):
        while not (document := self.call(user, path, body)):
            self.count("refusals retried")
            time.sleep(1)
        return document

    def report(self, path):
        """The first that says something of the SQL. Submit is how a person asks again."""
        while True:
            report = self.call("author", f"{path}/gates")
            if report and report["change_set"]["outcome"] == "could_not_run":
                self.count("could not run, and asked again")
                self.call("author", f"{path}/submit", {})
            elif report and report["verdict"]["settled"]:
                return report
            time.sleep(1)

    def propose(self, number, edit):
        branch = f"soak{number}"
        sql = f"{sql_of(edit, number + 1)} -- {branch} {'faulty' if edit else 'sound'}"
        push(self.deployment.host.path, branch, {f"views/{model_of(number)}.sql": sql})
        return self.until_done("author", "/change-sets", {"environment": "apart", "branch": branch})["id"]

    def one_change_set(self, number):
        edit, refuser = FAULTY[number % 10] if number % 10 < len(FAULTY) else CLEAN
        revision = {"revision": 1 + (number % REVISED_EVERY == 0)}
        try:
            if revision["revision"] > 1:
                self.propose(number, {} if refuser else FAULTY[-1][0])
                time.sleep(random.Random(number).uniform(0, 2))
            started = time.monotonic()
            change_set = self.propose(number, edit)
            path = f"/change-sets/{change_set}"
            report = self.report(path)
            self.waits.append(time.monotonic() - started)
            if refuser:
                forced = self.call("author", f"{path}/submit", {}) or self.call("admin", f"{path}/approve", revision)
                self.judge("false passes", refuser_in(report) != refuser or bool(forced), number, report)
                self.count(f"refused by {refuser_in(report)}")
            elif not self.judge("false failures", report["verdict"]["exit_code"] != 0, number, report):
                self.judge("passes without readers and tests", not was_built(report), number, report)
                self.until_done("author", f"{path}/submit", {})
                self.approve(path, revision)
                if number % 10 == APPLIED_SLOT:
                    self.apply_twice_at_once(path)
                    self.applied.append(change_set)
                    return
            self.until_done("author", f"{path}/close", {})
        except OutOfTime:
            self.count("unfinished")

    def judge(self, name, is_wrong, number, report):
        self.count(name, is_wrong)
        if is_wrong:
            print(name, number, report["verdict"], report["unchecked"], file=sys.stderr)
        return is_wrong

    def approve(self, path, revision):
        while not self.call("reviewer", f"{path}/approve", revision):
            self.report(path)

    def apply_twice_at_once(self, path):
        while (self.call("author", path) or {}).get("state") != "applied":
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(lambda user: self.call(user, f"{path}/apply", {}), ("reviewer", "admin")))

    def audit(self):
        """From the repository and the database, whatever the clients were told."""
        deployment, drained = self.deployment, time.monotonic() + DRAIN_SECONDS
        under_way = "select count(*) from gates_run where stage in ('queued', 'on_worker', 'on_plane')"
        while deployment.query(under_way)[0][0] and time.monotonic() < drained:
            time.sleep(1)
        self.count("stuck runs", deployment.query(under_way)[0][0])
        trailers = git(deployment.host.path, "log", "main", "--format=%(trailers:key=Change-Set,valueonly)")
        merges = Counter(trailers.split())
        recorded = {key for (key,) in deployment.query("select id from changesets_changeset where state = 'applied'")}
        self.count("double applies", sum(count - 1 for count in merges.values()))
        self.count("lost applies", len((recorded ^ merges.keys()) | (set(self.applied) - recorded)))
        on_main = git(deployment.host.path, "log", "main", "--first-parent", "--patch", "--format=").splitlines()
        self.count("false passes", sum(line.startswith("+") and line.endswith(" faulty") for line in on_main))
        self.count("applied", len(recorded))
        self.count("runs", deployment.query("select count(*) from gates_run")[0][0])
        for name, condition in (
            ("cancelled", "stage = 'superseded'"),
            ("reusing an answer", "data_read_at is not null"),
        ):
            self.count(f"runs {name}", deployment.query(f"select count(*) from gates_run where {condition}")[0][0])
        self.count("runs tried again", deployment.query("select count(*) from gates_run where attempt > 1")[0][0])


def kill_in_turn(parts, seconds, soak, done):
    dice = random.Random(1)
    for part in itertools.cycle(parts):
        if done.wait(seconds * dice.uniform(0.5, 1.5)):
            return
        part.kill()
        part.start()
        soak.count("kills")


def run(folder, options):
    with Deployment(folder, "services", "--workers", "0") as deployment:
        workers = [deployment.enter_context(deployment.worker(f"worker{number}")) for number in (1, 2)]
        deployment.wait_for_planes()
        deployment.server.admin("env", "remove", "prod")
        push(deployment.host.path, "main", project_files(options.change_sets))
        started, done = time.monotonic(), threading.Event()
        soak = Soak(deployment, started + options.minutes * 60)
        killer = threading.Thread(
            target=kill_in_turn, args=([*workers, deployment.plane], options.kill_every, soak, done)
        )
        killer.start()
        try:
            with ThreadPoolExecutor(options.clients) as pool:
                list(pool.map(soak.one_change_set, range(options.change_sets)))
        finally:
            done.set()
            killer.join()
        seconds = time.monotonic() - started
        soak.audit()
    waits = sorted(soak.waits) or [0]
    timings = {"seconds": seconds, "median seconds to a verdict": statistics.median(waits), "longest": waits[-1]}
    return vars(options) | dict.fromkeys(MUST_BE_ZERO, 0) | soak.counts | {k: round(v, 1) for k, v in timings.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--change-sets", type=int, default=500)
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--kill-every", type=float, default=5, help="seconds, on average")
    parser.add_argument("--minutes", type=float, default=60, help="after which what is left counts as unfinished")
    with tempfile.TemporaryDirectory(prefix="redline-soak-") as folder:
        figures = run(Path(folder), parser.parse_args())
    print(json.dumps(figures, indent=2))
    sys.exit(any(figures[name] for name in MUST_BE_ZERO))


if __name__ == "__main__":
    main()
