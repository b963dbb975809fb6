"""`python -m benchmarks.reach [PART ...]`: every model of one long chain is edited, so reach grows with the square."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from benchmarks import projects
from benchmarks.measure import ENVIRONMENT, RL, Row, peak_megabytes, run
from benchmarks.server import BRANCH, served

SHORT, LONG = 30, 300
RULE = {"id": "reaches-a-model", "predicate": {"reach": {"kind": "model"}}, "action": {"type": "warn"}}
PLANE = {"engines": {"duckdb": {}}, "sources": {"raw": {"files": "data"}}}


def chain(folder: Path, models: int) -> dict[str, str]:
    """Commits the project, and gives the edits."""
    projects.native_project(folder, models, family=models)
    projects.write(folder, {"plane.yml": PLANE, "policy.yml": {"version": 1, "rules": [RULE]}})
    projects.commit_all(folder)
    sources = ["raw.entries", *(f"marts.m{number}" for number in range(models - 1))]
    return {f"pipelines/p0/m{number}.sql": projects.model_sql(number, each, -1) for number, each in enumerate(sources)}


def memory(scratch: Path) -> Iterator[Row]:
    folder = scratch / "memory"
    projects.write(folder, chain(folder, LONG))
    for command in ("impact", "check"):
        printed: list[int] = []
        megabytes = peak_megabytes(lambda: printed.append(_bytes_printed(command, folder)))  # noqa: B023
        figures = f"{megabytes:,.0f} MB, for {printed[0] / 1e6:,.0f} MB of JSON"
        yield Row(
            f"`rl {command} -o json`, all {LONG} models of a chain edited", figures, "under 600 MB", megabytes < 600
        )


def _bytes_printed(command: str, folder: Path) -> int:
    words = [RL, command, "-o", "json"]
    with subprocess.Popen(words, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as rl:
        assert rl.stdout
        size = sum(map(len, iter(lambda: rl.stdout.read(1 << 20), b"")))  # type: ignore[union-attr]
    if rl.returncode:
        sys.exit(f"rl {command} exited {rl.returncode}.")
    return size


def server(scratch: Path) -> Iterator[Row]:
    short, long = (_served_sizes(scratch, models) for models in (SHORT, LONG))
    for part, size in long.items():
        figures = f"{size / 1e3:,.0f} kB against {short[part] / 1e3:,.0f} kB: {size / short[part]:.1f}×"
        yield Row(f"{part}, a chain of {LONG} edited against {SHORT}", figures, "at most 15×", size <= 15 * short[part])


def _served_sizes(scratch: Path, models: int) -> dict[str, int]:
    folder, home = scratch / f"chain-{models}", scratch / f"home-{models}"
    edits = chain(folder, models)
    with served(folder, home) as author:
        projects.write(author.clone, edits)
        projects.commit_all(author.clone)
        projects.git(author.clone, "push", "-q", "origin", BRANCH)
        (change_set,) = author.api.get("/change-sets").json()["change_sets"]
        while not (answer := author.api.post(f"/change-sets/{change_set['id']}/submit")).is_success:
            if "still running" not in answer.text:
                sys.exit(f"Submit answered {answer.text}")
    command = [sys.executable, "-c", "from benchmarks.reach import print_sizes; print_sizes()"]
    return dict(json.loads(run(command, Path(__file__).parents[1], RL_HOME=str(home))))


def print_sizes() -> None:
    """In bytes, of the one change set of RL_HOME."""
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "console.settings"
    django.setup()
    from django.test import Client
    from django.urls import reverse

    from changesets.models import ChangeSet

    change_set, client = ChangeSet.objects.get(), Client(SERVER_NAME="127.0.0.1")
    client.force_login(change_set.author)
    sizes = {"The stored report": len(change_set.revision.run.report.encode())}
    for tab, route in {"Overview": "change_set", "Impact": "impact", "Gates": "gates", "Changes": "changes"}.items():
        page = client.get(reverse(route, args=[change_set.pk]))
        if page.status_code != 200:
            sys.exit(f"{tab} answered {page.status_code}.")
        sizes[f"The {tab} page"] = len(page.content)
    print(json.dumps(sizes))


PARTS: dict[str, Callable[[Path], Iterator[Row]]] = {"memory": memory, "server": server}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    click.echo("| Work | Measured | Target | |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="redline-benchmark-") as scratch:
        for part in parts or PARTS:
            for row in PARTS[part](Path(scratch)):
                click.echo(row)


if __name__ == "__main__":
    main()
