"""Catalog findings for SQL in which «…» marks each place that must be reported."""

import re

from gates.catalog.check import check_catalog
from gates.grants import Grants
from gates.sql.schema import Schema
from tests.support.projects import shop_project

AUTHOR = Grants(("raw.*", "marts.*"))


def unmarked(sql):
    return re.sub("[«»]", "", sql)


def marks(sql):
    """The offsets of each mark, in the text without them."""
    found = enumerate(re.finditer("«[^»]*»", sql))
    return [(match.start() - 2 * count, match.end() - 2 * count - 2) for count, match in found]


def checked(models, grants=AUTHOR, judged=None, files=None, **settings):
    project = shop_project(models, files, **settings)
    assert not project.unreadable
    names = [f"marts.{name}" for name in judged or models]
    return check_catalog(Schema(project, grants=grants, also_visible=frozenset(names)), names)


def findings(sql, target=None, **settings):
    model = {"sql": unmarked(sql)} | ({"columns": target} if target else {})
    return checked({"m": model}, **settings).findings
