"""`rl check`: the gates, impact and policy on the working tree."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from console.cli.compare_options import FILE, comparison_options
from console.cli.examples import example_search, examples_option
from console.cli.output import output_option, print_report, progress_when_slow, write_option
from console.comparison import CompareOptions
from console.render import CI_FORMATS
from console.warm_plane import WarmPlane
from console.workspace import Workspace, find_plane_file, find_root
from gates.judging import chain
from gates.report.visibility import cut_for


@click.command()
@click.option("--all", "everything", is_flag=True, help="Judge every model, with no impact. Needs no commit.")
@click.option("--plane", "plane_file", type=FILE, help="The plane file. Default: ./plane.yml, if there is one.")
@click.option("--whole", is_flag=True, help="Run readers and tests on all the data, however much there is.")
@click.option("--watch", is_flag=True, help="Check again whenever a file is saved.")
@click.option("--exit-by-verdict", is_flag=True, help="Exit 0 if it could be submitted, else 1. For hooks and CI.")
@examples_option
@comparison_options
@output_option(*CI_FORMATS)
@write_option
def check(
    everything: bool,
    plane_file: Path | None,
    watch: bool,
    exit_by_verdict: bool,
    output: str,
    whole: bool = False,
    examples: bool = False,
    files: Sequence[tuple[str, Path]] = (),
    **options: Any,
) -> int:
    """Run the four gates, impact and policy on the working tree, with no server.

    Exits 0 if all passed; 1 if a gate failed or could not run, or the policy blocks; 2 if something went unchecked.
    """
    comparison = CompareOptions(**options)
    if everything and comparison.base:
        raise click.UsageError("Give --base or --all, not both.")
    if watch and files:
        raise click.UsageError("Give --watch or --write, not both: writing a file would start the next check.")
    workspace, add_examples = Workspace(find_root()), example_search(examples)

    def chosen_plane_file() -> Path | None:
        return plane_file or find_plane_file(workspace.root)

    def check_once() -> int:
        plane = warm.at(chosen_plane_file())
        with progress_when_slow("Reading the project, and checking dialect, catalog and impact") as tell:
            request = replace(comparison.request(workspace, compared=not everything), whole=whole)
            report = add_examples(chain.judge(request, plane, tell), request, tell)
        print_report(cut_for(report, request.grants, is_author=True), output, folder=workspace.folder, files=files)
        return int(not report.verdict.submit.allowed) if exit_by_verdict else report.verdict.exit_code

    with closing(WarmPlane()) as warm:
        if not watch:
            return check_once()

        from console.cli.watching import check_at_each_save

        named = [value for value in options.values() if isinstance(value, Path)]
        check_at_each_save(workspace.root, named, chosen_plane_file, check_once)
    return 130
