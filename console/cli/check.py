"""`rl check`: the gates, impact and policy on the working tree."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from console.cli.comparison import FILE, Comparison, comparison_options
from console.cli.output import output_option, progress, progress_when_slow
from console.cli.render import CI_FORMATS, print_report
from console.cli.workspace import Workspace, find_plane_file, find_root
from gates import chain
from gates.errors import PlainError
from gates.visibility import cut_for

if TYPE_CHECKING:
    from gates.plane.plane import Plane

_WATCHED = (".sql", ".yml", ".yaml", ".json", ".csv", ".parquet")


@click.command()
@click.option("--all", "everything", is_flag=True, help="Judge every model, with no impact. Needs no commit.")
@click.option("--plane", "plane_file", type=FILE, help="The plane file. Default: ./plane.yml, if there is one.")
@click.option("--watch", is_flag=True, help="Check again whenever a file is saved.")
@click.option("--exit-by-verdict", is_flag=True, help="Exit 0 if it could be submitted, else 1. For hooks and CI.")
@comparison_options
@output_option(*CI_FORMATS)
def check(
    everything: bool, plane_file: Path | None, watch: bool, exit_by_verdict: bool, output: str, **options: Any
) -> int:
    """Run the four gates, impact and policy on the working tree, with no server.

    Exits 0 if all passed; 1 if a gate failed or could not run, or the policy blocks; 2 if something went unchecked.
    """
    comparison = Comparison(**options)
    if everything and comparison.base:
        raise click.UsageError("Give --base or --all, not both.")
    workspace = Workspace(find_root())
    plane_file = plane_file or find_plane_file(workspace.root)

    def check_once(plane: "Plane | None") -> int:
        with progress_when_slow("Reading the project, and checking dialect, catalog and impact") as tell:
            request = comparison.request(workspace, compared=not everything)
            report = chain.judge(request, plane, tell)
        print_report(cut_for(report, request.grants, is_author=True), output, folder=workspace.folder)
        return int(not report.verdict.submit.allowed) if exit_by_verdict else report.verdict.exit_code

    if not watch:
        with _warm_plane(plane_file) as plane:
            return check_once(plane)

    saves = _saves(workspace.root, plane_file)
    while True:  # once for each version of the plane file
        with _warm_plane(plane_file) as plane:
            for saved in saves:
                if plane_file and plane_file.resolve() in saved:
                    saves = _saves(workspace.root, plane_file)
                    break
                click.clear()
                try:
                    check_once(plane)
                except PlainError as error:
                    progress(f"rl: {error}")
                progress("Watching for changes. Ctrl-C stops.")


@contextmanager
def _warm_plane(path: Path | None) -> Iterator["Plane | None"]:
    """Its engines start while the static gates run."""
    if path is None:
        yield None
        return
    from gates.plane.plane import Plane  # after the sandbox has started, so that the two import side by side

    with Plane(path) as plane:
        plane.warm()
        yield plane


def _saves(root: Path, plane_file: Path | None) -> Iterator[set[Path]]:
    """First nothing, once the watch has begun; then each batch of saved files."""
    from watchfiles import watch

    folders = {root, plane_file.resolve().parent} if plane_file else {root}
    batches = watch(*folders, step=30, rust_timeout=100, yield_on_timeout=True)
    next(batches)
    yield set()
    for batch in batches:
        if saved := {Path(path) for _, path in batch if path.endswith(_WATCHED)}:
            yield saved
