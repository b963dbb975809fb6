"""Projects and planes for Spark and Trino."""

from gates.judging.chain import judge
from gates.plane.plane import Plane
from gates.project.proposal import Request
from gates.project.tree import Tree
from tests.support.projects import as_bytes, shop_files


def plane_with(folder, engines, sources, **keys):
    (folder / "plane.yml").write_bytes(as_bytes({"engines": engines, "sources": sources, **keys}))
    return Plane(folder / "plane.yml")


def judged(plane, head, base=None, tables=None, **settings):
    """With no `tables`, they are the shop's."""
    files = {"catalog/raw.yml": {"tables": tables}} if tables else {}
    return judge(Request(*(Tree(shop_files(each, files, **settings)) for each in (head, base or {}))), plane)


def rules_by_model(findings):
    found = {}
    for finding in findings:
        found.setdefault(finding.model.removeprefix("marts."), []).append(finding.rule)
    return found
