"""The options that `rl check` and `rl impact` share. They make a `CompareOptions`."""

from pathlib import Path

import click

from console.cli.output import F
from gates.grants import is_several_patterns
from gates.project.proposal import Metabase

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _one_each(context: click.Context, option: click.Parameter, patterns: tuple[str, ...]) -> tuple[str, ...]:
    if any(map(is_several_patterns, patterns)):
        raise click.BadParameter("Give it once for each pattern, as in --see 'raw.*' --see 'marts.*'.")
    return patterns


def comparison_options(command: F) -> F:
    options = (
        click.option(
            "--base", "--git-base", "base", metavar="REF", help="Default: the merge base with the main branch."
        ),
        click.option("--env", "environment", default="prod", show_default=True, help="Whose overlays are in force."),
        click.option(
            "--see",
            multiple=True,
            metavar="PATTERN",
            callback=_one_each,
            help="See only these tables, as an author would.",
        ),
        click.option("--policy", type=FILE, help="Rule by this file, in place of the base's."),
        click.option("--metabase", type=FILE, help="A snapshot from `rl metabase-extract`."),
        click.option(
            "--metabase-stale-after",
            type=click.FloatRange(min=0),
            default=Metabase.stale_after_hours,
            show_default=True,
            metavar="HOURS",
            help="The age at which that snapshot is stale.",
        ),
        click.option("--manifest", type=FILE, help="dbt's manifest.json for the change."),
        click.option("--catalog", type=FILE, help="dbt's catalog.json for the change."),
        click.option("--base-manifest", type=FILE, help="dbt's manifest.json for the base."),
        click.option("--base-catalog", type=FILE, help="dbt's catalog.json for the base."),
    )
    for option in reversed(options):
        command = option(command)
    return command
