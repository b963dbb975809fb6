"""One report, many forms. None of them works anything out."""

import click

from console.cli.output import print_json
from console.cli.render.annotations import as_github, as_sarif
from console.cli.render.markdown import as_markdown
from console.cli.render.text import as_text
from gates.report.document import Report

CI_FORMATS = ("markdown", "sarif", "github")


def print_report(report: Report, output: str, *, folder: str = "", impact_only: bool = False) -> None:
    """`folder` is the project's place in its repository, which annotations need."""
    if output == "json":
        document = vars(report)
        print_json({key: document[key] for key in ("schema_version", "impact", "policy")} if impact_only else document)
    elif output == "sarif":
        print_json(as_sarif(report, folder))
    elif output == "github":
        click.echo("\n".join(as_github(report, folder, impact_only)))
    else:
        render = as_markdown if output == "markdown" else as_text
        click.echo("\n".join(render(report, impact_only)))
