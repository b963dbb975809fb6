"""A running `rl serve` over a project, to which an author pushes and submits."""

import json
import re
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, sleep

import httpx

from benchmarks.measure import ENVIRONMENT, RL, run, timed
from benchmarks.projects import commit_all, git, write

BRANCH = "edit"


@dataclass(frozen=True)
class Author:
    clone: Path
    api: httpx.Client

    def submit(self, files: dict[str, str], artifacts: Path | None = None) -> float:
        """Push an edit, and give the seconds from Submit to its answer, which must be a pass.

        The upload of dbt's `artifacts` starts the gates, so it is timed too.
        """
        write(self.clone, files)
        commit_all(self.clone)
        (change_set,) = self.api.get("/change-sets").json()["change_sets"]
        git(self.clone, "push", "-q", "origin", BRANCH)
        answers = []
        seconds = timed(lambda: _upload(self.api, BRANCH, artifacts)) if artifacts else 0
        seconds += timed(lambda: answers.append(self.api.post(f"/change-sets/{change_set['id']}/submit")))
        report = self.api.get(f"/change-sets/{change_set['id']}/gates").text
        wanted = "tests held on all the data" if artifacts else "All four gates passed"
        if not answers[0].is_success or wanted not in report:
            raise SystemExit(f"Submit answered {answers[0].text}")
        return seconds


@contextmanager
def served(project: Path, home: Path, artifacts: Path | None = None) -> Iterator[Author]:
    """With one change set open, and the project's own models already judged as direct pushes."""
    origin, clone = home / "origin.git", home / "clone"
    home.mkdir(parents=True)
    git(home, "clone", "-q", "--bare", project, origin)
    git(home, "clone", "-q", origin, clone)
    git(clone, "switch", "-qc", BRANCH)
    write(clone, {"NOTES.md": "An edit follows.\n"})
    commit_all(clone)
    git(clone, "push", "-q", "origin", BRANCH)
    token = _set_up(home, origin, project / "plane.yml")
    command = [RL, "serve", "--home", str(home), "--port", "0"]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            found = (re.search(r"serving at (http\S+)", line.decode()) for line in server.stdout or ())
            url = next(match[1] for match in found if match)
            with httpx.Client(
                base_url=f"{url}/api/v1", headers={"Authorization": f"Bearer {token}"}, timeout=60
            ) as api:
                if artifacts:
                    _upload(api, "main", artifacts)
                api.post("/change-sets", json={"branch": BRANCH}).raise_for_status()
                _wait_until_idle(home)
                yield Author(clone, api)
        finally:
            server.terminate()


def _upload(api: httpx.Client, branch: str, folder: Path) -> None:
    files = {name: (folder / f"{name}.json").read_bytes() for name in ("manifest", "catalog")}
    answer = api.post("/environments/prod/artifacts", data={"commit": branch}, files=files)
    if not answer.is_success:
        raise SystemExit(f"The upload was answered with {answer.text}")


def _set_up(home: Path, origin: Path, plane_file: Path) -> str:
    for words in (
        ["env", "add", "prod", "--repo", origin, "--plane", plane_file],
        ["group", "add", "analysts"],
        ["grant", "add", "analysts", "*"],
        ["user", "add", "author", "--group", "analysts"],
        ["role", "set", "reviewer", "--group", "analysts"],
        ["token", "add", "author", "--scope", "propose", "--scope", "submit", "--scope", "upload"],
    ):
        printed = run([RL, "admin", *words, "-o", "json"], home, RL_HOME=str(home))
    return str(json.loads(printed)["token"])


def _wait_until_idle(home: Path) -> None:
    busy = "select count(*) from gates_run where finished_at is null"
    unscanned = "select count(*) from changesets_environment where tip = '' or tip <> scanned_tip"
    deadline, database = monotonic() + 1800, sqlite3.connect(home / "redline.sqlite3", timeout=60)
    while database.execute(f"select ({busy}) + ({unscanned})").fetchone()[0]:
        if monotonic() > deadline:
            raise SystemExit("The server never came to rest.")
        sleep(1)
    database.close()
