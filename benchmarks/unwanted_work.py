"""Work that a server need not do: runs that nobody waits for, and runs whose answer it has.

    python -m benchmarks.unwanted_work [--change-sets 50] [--rounds 2]

It starts `rl serve`, `rl plane` and PostgreSQL on loopback, stops by itself, and exits 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
from functools import partial
from itertools import count
from pathlib import Path

import psycopg

from benchmarks.measure import Row, medians, timed
from tests.support.deployment import READS_NOTES, Deployment

PLANES = {"prod": "a worker's own plane", "apart": "`rl plane`"}
# It runs until the plane's `model_seconds` are up.
SLOW = "with recursive t(n) as (select {number} union all select n from t) select count(*) as n from t"
SUPERSEDED = 4
# For a revision's run to reach its engine before the next push.
PAUSE_SECONDS = 2
MOST_SECONDS = 3
UNDER_WAY = "select 1 from gates_run where stage in ('queued', 'on_worker', 'on_plane')"
UNFOLLOWED = "select 1 from changesets_environment where inputs_moved or tip <> scanned_tip"

_numbers = count(1)


def until_idle(deployment):
    deadline = time.monotonic() + 900
    while deployment.query(f"{UNFOLLOWED} union all {UNDER_WAY}"):
        if time.monotonic() > deadline:
            sys.exit("The server never came to rest.")
        time.sleep(0.1)


def take_in(deployment, environment, branch):
    answer = deployment.call("author", "/change-sets", {"environment": environment, "branch": branch})
    return answer.raise_for_status().json()["id"]


def passes(deployment, change_set):
    while not (report := deployment.report(change_set))["verdict"]["settled"]:
        time.sleep(0.05)
    if report["gates"][2]["state"] != "passed":
        sys.exit(f"This is no pass: {report['verdict']}")


def seconds_behind(deployment, environment, slow_runs, _round):
    """From the call that takes in a one-line change, to its verdict."""
    branch = f"behind{next(_numbers)}"
    for number in range(slow_runs):
        change_set = take_in(deployment, environment, deployment.push_view(SLOW.format(number=number), branch))
        time.sleep(PAUSE_SECONDS)
        if deployment.report(change_set)["verdict"]["settled"]:
            sys.exit("The slow SQL did not run.")
    deployment.push_view(f"select id + {next(_numbers)} as id from raw.orders", branch)
    return timed(lambda: passes(deployment, take_in(deployment, environment, branch)))


def behind_slow_runs(deployment, environment, rounds):
    contenders = {str(runs): partial(seconds_behind, deployment, environment, runs) for runs in (0, SUPERSEDED)}
    alone, behind = medians(contenders, rounds).values()
    deployment.close_all()
    work = f"A one-line change behind {SUPERSEDED} superseded slow runs, on {PLANES[environment]}"
    return Row(work, f"{behind:.2f} s, and {alone:.2f} s behind none", f"under {MOST_SECONDS} s", behind < MOST_SECONDS)


def reads_of_the_source(deployment):
    """As the source itself counts them: each run on the plane connects to it."""
    name = psycopg.conninfo.conninfo_to_dict(deployment.source_url)["dbname"]
    with psycopg.connect(deployment.engine.url()) as server:
        return server.execute("select sessions from pg_stat_database where datname = %s", [name]).fetchone()[0]


def after_pushes(deployment, number):
    start = reads_of_the_source(deployment)
    change_sets = [deployment.propose("prod", f"{READS_NOTES} where id <> {each}") for each in range(number)]
    until_idle(deployment)
    first = reads_of_the_source(deployment) - start
    unrelated = {
        "views/other.yml": "name: marts.other\nsql: other.sql\n",
        "views/other.sql": "select id from raw.orders",
    }
    for what, files in (("a README", {"README.md": "Words."}), ("an unrelated model", unrelated)):
        before, tip = reads_of_the_source(deployment), deployment.host.push("main", files)
        take_in(deployment, "prod", deployment.report(change_sets[0])["change_set"]["branch"])
        seconds = timed(partial(until_idle, deployment))
        for each in change_sets:
            passes(deployment, each)
            if deployment.report(each)["judged"]["tip"] != tip:
                sys.exit("A result is not of the new tip.")
        reads = reads_of_the_source(deployment) - before
        figures = f"{reads} reads of the source, against {first} at first. All are judged again in {seconds:.1f} s"
        yield Row(
            f"A push of {what} to the target, with {number} open change sets", figures, "none", first > reads == 0
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--change-sets", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="redline-work-") as folder, Deployment(Path(folder), "embedded") as made:
        made.wait_for_planes()
        until_idle(made)
        rows = [behind_slow_runs(made, environment, options.rounds) for environment in PLANES]
        rows += after_pushes(made, options.change_sets)
    print(*rows, sep="\n")
    return int(not all(row.met for row in rows))


if __name__ == "__main__":
    sys.exit(main())
