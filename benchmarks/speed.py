"""`python -m benchmarks.speed [PART ...]`: Redline beside its peers, and small beside large, as ratios in one run."""

import json
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import click

from benchmarks import peers, projects, warehouse
from benchmarks.measure import RL, Row, medians, peak_megabytes, run, timed
from benchmarks.projects import write
from benchmarks.server import served
from benchmarks.tpch import tpch_project

SMALL, LARGE = 200, 2000


@dataclass(frozen=True)
class Bench:
    # Kept between runs, for the peers' environments.
    work: Path
    scratch: Path
    rounds: int
    artifacts: Path | None
    edit: tuple[str, str, str]

    def native(self, models: int) -> Path:
        if not (folder := self.scratch / f"native-{models}").exists():
            projects.native_project(folder, models)
        return folder


def one_edit(bench: Bench) -> Iterator[Row]:
    ours, dbt, sqlmesh = (bench.scratch / name for name in ("tpch", "dbt", "sqlmesh"))
    models = tpch_project(ours, bench.work)
    dbt_bin, sqlmesh_bin = peers.installed(bench.work, "dbt"), peers.installed(bench.work, "sqlmesh")
    peers.dbt_project(dbt, models, ours / "data", dbt_bin)
    peers.sqlmesh_project(sqlmesh, models, ours / "data", sqlmesh_bin)

    def edited(number: int) -> str:
        return models["q03"].replace("1995-03-15", str(date(1995, 3, 16) + timedelta(days=number)))

    def after_edit(folder: Path, path: str, sql: str, *command: object) -> float:
        write(folder, {path: sql})
        return timed(lambda: run(command, folder))

    plan = (sqlmesh_bin / "sqlmesh", "plan", "dev", "--auto-apply", "--no-prompts")
    with served(ours, bench.scratch / "home-tpch") as author:
        seconds = medians(
            {
                "dbt": lambda n: after_edit(dbt, "models/q03.sql", edited(n), dbt_bin / "dbt", "build", "-s", "q03"),
                "SQLMesh": lambda n: after_edit(
                    sqlmesh, "models/q03.sql", peers.sqlmesh_model("q03", edited(n)), *plan
                ),
                "cold": lambda n: after_edit(ours, "pipelines/tpch/q03.sql", edited(n), RL, "check"),
                "warm": lambda n: author.submit({"pipelines/tpch/q03.sql": edited(n)}),
            },
            bench.rounds,
        )
    fastest = min(seconds["dbt"], seconds["SQLMesh"])
    theirs = (
        f"dbt {peers.version(bench.work, 'dbt', 'dbt-core')} {seconds['dbt']:.2f} s, "
        f"SQLMesh {peers.version(bench.work, 'sqlmesh', 'sqlmesh')} {seconds['SQLMesh']:.2f} s"
    )
    yield _faster("Cold `rl check` of one TPC-H edit", seconds["cold"], fastest, theirs, 3)
    yield _faster("The same edit, from Submit to verdict", seconds["warm"], fastest, "the same", 7.4)


def staging_edit(bench: Bench) -> Iterator[Row]:
    ours, theirs, dbt_bin = bench.scratch / "warehouse", bench.scratch / "by-dbt", peers.installed(bench.work, "dbt")
    warehouse.built_project(ours, dbt_bin)
    shutil.copytree(ours, theirs)
    compiles: list[float] = []

    def edited(number: int) -> dict[str, str]:
        return {warehouse.EDITED: warehouse.staging_sql("orders", number + 1)}

    def build(number: int) -> float:
        write(theirs, edited(number))
        return timed(lambda: run([dbt_bin / "dbt", "build", "-s", "state:modified+", "--state", "target-main"], theirs))

    def check(number: int) -> float:
        write(ours, edited(number))
        compiles.append(timed(lambda: run([dbt_bin / "dbt", "compile"], ours)))
        return timed(lambda: run([RL, "check", "--base-manifest", "target-main/manifest.json"], ours))

    with served(ours, bench.scratch / "home-warehouse", ours / "target-main") as author:
        contenders = {"dbt": build, "cold": check, "warm": lambda n: author.submit(edited(n), ours / "target")}
        seconds = medians(contenders, bench.rounds)
    named = f"dbt {peers.version(bench.work, 'dbt', 'dbt-core')} {seconds['dbt']:.2f} s"
    yield _faster("Cold `rl check` of a staging edit in 101 dbt models", seconds["cold"], seconds["dbt"], named, 4)
    yield _faster("The same edit, from the upload to the verdict", seconds["warm"], seconds["dbt"], "the same", 10)
    yield Row("`dbt compile`, which comes before either", f"{statistics.median(compiles[1:]):.2f} s", "none", True)


def impact(bench: Bench) -> Iterator[Row]:
    folder = bench.artifacts or bench.scratch / "artifacts/target"
    if bench.artifacts is None:
        projects.dbt_artifacts(folder.parent, 150, peers.installed(bench.work, "dbt") / "dbt")
    manifest, catalog, head = folder / "manifest.json", folder / "catalog.json", bench.scratch / "head.json"
    files = ("--manifest", head, "--catalog", catalog, "--base-manifest", manifest, "--base-catalog", catalog)
    model, old, new = bench.edit

    def after_edit(number: int, *command: object) -> float:
        projects.edit_manifest(manifest, head, model, old, new.format(n=number + 2))
        printed = []
        seconds = timed(lambda: printed.append(run([*command, *files], bench.scratch)))
        if model not in printed[0]:
            sys.exit(f"{command[0]} did not notice the edit.")
        return seconds

    parrant = peers.installed(bench.work, "parrant") / "parrant"
    seconds = medians(
        {
            "ours": lambda n: after_edit(n, RL, "impact", "-o", "json"),
            "theirs": lambda n: after_edit(n, parrant, "impact", "--format", "json"),
        },
        bench.rounds,
    )
    models = sum(node["resource_type"] == "model" for node in json.loads(manifest.read_text())["nodes"].values())
    theirs = f"Parrant {peers.version(bench.work, 'parrant', 'parrant')} {seconds['theirs']:.2f} s"
    yield _faster(f"`rl impact` on {models} dbt models", seconds["ours"], seconds["theirs"], theirs, 10)


def large_edit(bench: Bench) -> Iterator[Row]:
    def edit(number: int) -> dict[str, str]:
        return {"pipelines/p0/m5.sql": projects.model_sql(5, "marts.m4", number + 2)}

    with (
        served(bench.native(SMALL), bench.scratch / "home-small") as small,
        served(bench.native(LARGE), bench.scratch / "home-large") as large,
    ):
        contenders = {"small": lambda n: small.submit(edit(n)), "large": lambda n: large.submit(edit(n))}
        seconds = medians(contenders, bench.rounds * 3)
    yield _scales(f"One edit in {LARGE:,} models against {SMALL}, on a server", seconds["large"], seconds["small"], 1.5)


def check_all(bench: Bench) -> Iterator[Row]:
    small, large = bench.native(SMALL), bench.native(LARGE)

    def check(folder: Path) -> float:
        return timed(lambda: run([RL, "check", "--all", "-o", "json"], folder))

    seconds = medians({"small": lambda _: check(small), "large": lambda _: check(large)}, 1)
    yield _scales(f"`rl check --all` on {LARGE:,} models against {SMALL}", seconds["large"], seconds["small"], 12)
    megabytes = peak_megabytes(lambda: check(large))
    yield Row("Its memory, all processes together", f"{megabytes:,.0f} MB", "under 2 GB", megabytes < 2000)


def pages(bench: Bench) -> Iterator[Row]:
    home = bench.scratch / "home-pages"
    with served(bench.native(20), home) as author:
        author.submit({"pipelines/p0/m5.sql": projects.model_sql(5, "marts.m4", 2)})
    command = [sys.executable, "-m", "benchmarks.pages"]
    measured = json.loads(run(command, Path(__file__).parents[1], RL_HOME=str(home)))
    for page, ((few_queries, few), (many_queries, many)) in measured.items():
        figures = f"{many * 1000:.0f} ms against {few * 1000:.0f} ms: {many / few:.2f}×"
        figures += f"; {many_queries} queries against {few_queries}"
        met = many_queries == few_queries and many <= 1.5 * few
        yield Row(f"{page}, 10,000 change sets against 100", figures, "at most 1.5×, as many queries", met)


def _faster(work: str, ours: float, theirs: float, named: str, times: float) -> Row:
    figures = f"{ours:.2f} s against {named}: {theirs / ours:.1f}× faster"
    return Row(work, figures, f"{times}× faster", theirs / ours >= times)


def _scales(work: str, large: float, small: float, most: float) -> Row:
    figures = f"{large:.2f} s against {small:.2f} s: {large / small:.2f}×"
    return Row(work, figures, f"at most {most}×", large / small <= most)


PARTS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "staging-edit": staging_edit,
    "edit": one_edit,
    "impact": impact,
    "large-edit": large_edit,
    "all": check_all,
    "pages": pages,
}
FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option(
    "--work", type=FOLDER, default=Path.home() / ".cache/redline-benchmarks", help="Where peers are installed."
)
@click.option("--rounds", default=5, show_default=True)
@click.option(
    "--artifacts", type=FOLDER, help="A folder with dbt's manifest.json and catalog.json. Default: generated."
)
@click.option(
    "--edit",
    nargs=3,
    default=("m0", "0) * 1", "0) * {n}"),
    metavar="MODEL OLD NEW",
    help="The edit to those artifacts. {n} in NEW is a new number each round.",
)
def main(parts: tuple[str, ...], work: Path, rounds: int, artifacts: Path | None, edit: tuple[str, str, str]) -> None:
    work.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix="redline-benchmark-"))
    click.echo(f"{os.cpu_count()} cores, Python {sys.version.split()[0]}\n")
    click.echo("| Work | Measured | Target | |\n|---|---|---|---|")
    try:
        for part in parts or PARTS:
            for row in PARTS[part](Bench(work, scratch, rounds, artifacts, edit)):
                click.echo(row)
    finally:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
