"""The report of a change that does not merge."""

from contextlib import suppress
from dataclasses import replace

from changesets.access.lookup import mirror_of
from changesets.judging.inputs import Inputs
from changesets.models import Environment
from changesets.repository import GitError
from gates.common.words import in_a_row
from gates.judging import chain
from gates.report.document import Report

_NAMED = 10


def in_conflict(environment: Environment, inputs: Inputs) -> Report:
    """The first gate's sentence names the files. Grants hide no file, so anyone may read it."""
    report = chain.obstructed("conflict")
    with suppress(GitError):
        merged = mirror_of(environment).merge_with_conflicts(inputs.tip, inputs.head)
        paths = sorted(merged[1]) if merged else []
        names = paths[:_NAMED] + [f"{len(paths) - _NAMED:,} more"] * (len(paths) > _NAMED)
        cause = f"conflicts with {environment.branch}" + f" in {in_a_row(names)}" * bool(names)
        sentence = f"Could not run: the branch {cause if merged else f'shares no history with {environment.branch}'}."
        return replace(report, gates=(replace(report.gates[0], sentence=sentence), *report.gates[1:]))
    return report
