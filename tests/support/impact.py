"""The impact of one version of a small project on another."""

from gates.grants import EVERYTHING
from gates.impact.assess import assess
from gates.project.proposal import Request
from gates.project.propose import read_proposal
from tests.support.projects import shop_tree


def assessed(models, edits, files=None, edited_files=None, grants=EVERYTHING, **settings):
    """An edit of None removes a model."""
    after = {name: model for name, model in (models | edits).items() if model is not None}
    head = shop_tree(after, (files or {}) | (edited_files or {}), **settings)
    proposal = read_proposal(Request(head, shop_tree(models, files, **settings), grants=grants))
    assert not proposal.unreadable
    return assess(proposal)


def change_to(impact, column, model=None):
    (change,) = (each for each in impact.changes if each.column == column and model in (None, each.model))
    return change


def reached(*changes, kind="column"):
    """Names without `marts.`, each with its mechanism."""
    found = (each for change in changes for each in change.reach if each.kind == kind)
    return {".".join(filter(None, (each.name.removeprefix("marts."), each.column))): each.mechanism for each in found}
