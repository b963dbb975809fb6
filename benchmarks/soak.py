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

# The SQL, and the gate that must refuse it.
CLEAN = ("select id, status from raw.orders where id > {number} - 1000", None)
FAULTY = (
    ("select ifnull(id, {number}) as id from raw.orders", "dialect"),
    ("select missing_{number} from raw.orders", "catalog"),
    ("select cast(body as integer) + {number} as number from app.notes", "dry_run"),
    ("select (2 * id + 2 * {number} + 1) / 2 as half from raw.orders", "differential"),
)
# Of every ten: four are faulty, five are approved and closed, and one is applied.
APPLIED_SLOT = 9
MUST_BE_ZERO = ("false passes", "false failures", "unfinished", "stuck runs", "double applies", "lost applies", "5xx")
DRAIN_SECONDS = 300


class OutOfTime(Exception):
    pass


class Soak:
    def __init__(self, deployment, deadline):
        self.deployment, self.deadline = deployment, deadline
        self.counts, self.waits, self.applied, self.faulty = Counter(), [], [], []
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

    def verdict(self, path):
        """The first that says something of the SQL. Submit is how a person asks again."""
        while True:
            report = self.call("author", f"{path}/gates")
            if report and report["change_set"]["outcome"] == "could_not_run":
                self.count("could not run, and asked again")
                self.call("author", f"{path}/submit", {})
            elif report and report["verdict"]["settled"]:
                return report["verdict"]
            time.sleep(1)

    def one_change_set(self, number):
        sql, refuser = FAULTY[number % 10] if number % 10 < len(FAULTY) else CLEAN
        name = f"soak{number}"
        files = {
            f"views/{name}.yml": f"name: marts.{name}\nsql: {name}.sql\n",
            f"views/{name}.sql": sql.format(number=number),
        }
        push(self.deployment.host.path, name, files)
        try:
            started = time.monotonic()
            change_set = self.until_done("author", "/change-sets", {"environment": "apart", "branch": name})["id"]
            path = f"/change-sets/{change_set}"
            verdict = self.verdict(path)
            self.waits.append(time.monotonic() - started)
            if refuser:
                self.faulty.append(name)
                forced = self.call("author", f"{path}/submit", {}) or self.call(
                    "admin", f"{path}/approve", {"revision": 1}
                )
                self.count("false passes", verdict["blocked_by"] != refuser or bool(forced))
            elif verdict["exit_code"] != 0:
                self.count("false failures")
                print(name, verdict, file=sys.stderr)
            else:
                self.until_done("author", f"{path}/submit", {})
                self.approve(path)
                if number % 10 == APPLIED_SLOT:
                    self.apply_twice_at_once(path)
                    self.applied.append(change_set)
                    return
            self.until_done("author", f"{path}/close", {})
        except OutOfTime:
            self.count("unfinished")

    def approve(self, path):
        while not self.call("reviewer", f"{path}/approve", {"revision": 1}):
            self.verdict(path)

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
        on_main = git(deployment.host.path, "ls-tree", "-r", "--name-only", "main").split()
        self.count("false passes", sum(f"views/{name}.sql" in on_main for name in self.faulty))
        self.count("applied", len(recorded))
        self.count("runs", deployment.query("select count(*) from gates_run")[0][0])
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
