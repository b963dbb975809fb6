"""A report as text in a named format."""

import json
from collections.abc import Iterator

from console.render.annotations import as_github, as_gitlab, as_sarif
from console.render.json_pieces import json_pieces
from console.render.markdown import as_markdown
from console.render.text import as_text
from gates.report.document import Report

_OF_IMPACT = ("schema_version", "impact", "policy", "unchecked", "hidden_unchecked")


def render(report: Report, output: str, *, folder: str = "", impact_only: bool = False) -> str:
    """`folder` is the project's place in its repository, which annotations need."""
    if output == "json":
        return "".join(in_pieces(report, output, impact_only=impact_only))
    if output == "sarif":
        return _as_json(as_sarif(report, folder))
    if output == "gitlab":
        return _as_json(as_gitlab(report, folder))
    if output == "github":
        return "\n".join(as_github(report, folder, impact_only))
    return "\n".join((as_markdown if output == "markdown" else as_text)(report, impact_only))


def in_pieces(report: Report, output: str, *, folder: str = "", impact_only: bool = False) -> Iterator[str]:
    """The same text, for whoever can write it as it comes."""
    if output == "json":
        document = vars(report)
        yield from json_pieces({key: document[key] for key in _OF_IMPACT} if impact_only else document)
    else:
        yield render(report, output, folder=folder, impact_only=impact_only)


def _as_json(document: object) -> str:
    return json.dumps(document, indent=2, default=vars)
