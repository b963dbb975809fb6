"""The tools that work on the working tree. Each call reads it anew."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from console.agents import facts, verdicts
from console.agents.account import Account
from console.agents.answers import Answer, answer
from console.comparison import CompareOptions
from console.warm_plane import WarmPlane
from console.workspace import Workspace, find_plane_file, find_root
from gates.errors import PlainError
from gates.grants import EVERYTHING, Grants
from gates.judging import chain, looking_up
from gates.project.proposal import Request
from gates.report.document import Report
from gates.report.visibility import cut_for
from gates.sandbox.pool import STATIC

Tell = Callable[[str], None]

_ALL = "With `all`, impact and the policy are left out. Call `check` with no argument for a verdict on the change."
_OTHER_BASE = "Only what differs from this `base` was judged, by its policy. With no `base`, the whole branch is."


@dataclass(frozen=True)
class _Asked:
    workspace: Workspace
    request: Request
    # What the answer is of.
    scope: dict[str, object]


class LocalTools:
    def __init__(self, options: CompareOptions, plane_file: Path | None, account: Account | None) -> None:
        self._options, self._plane_file, self._account = options, plane_file, account
        self._plane = WarmPlane()
        # One check at a time, so that a new plane file never closes the plane under another.
        self._turn = threading.Lock()

    def warm(self) -> None:
        """What goes wrong here is told by the first call."""
        STATIC.warm()
        with suppress(PlainError, OSError):
            self._plane.at(self._plane_file or find_plane_file(find_root()))

    def close(self) -> None:
        self._plane.close()
        STATIC.close()

    def check(self, tell: Tell, base: str, base_manifest: str, everything: bool, whole: bool, examples: bool) -> Answer:
        if everything and base:
            raise PlainError("Give `base` or `all`, not both.")
        with self._turn:
            tell("Reading the project, and checking dialect, catalog and impact")
            asked = self._ask(base, base_manifest, compared=not everything)
            plane = self._plane.at(self._plane_file or find_plane_file(asked.workspace.root))
            request = replace(asked.request, whole=whole)
            report = _shown(chain.judge(request, plane, tell), request, examples)
        # With these arguments an agent could pick a question that leaves its own change out.
        narrowed = _ALL if everything else _OTHER_BASE if base and self._is_another(asked.workspace, base) else ""
        return _concluded(verdicts.of_gates(report, narrowed), asked)

    def impact(self, base: str, base_manifest: str, examples: bool) -> Answer:
        asked = self._ask(base, base_manifest, compared=True)
        report = _shown(chain.examine(asked.request, gates=False).report, asked.request, examples)
        return _concluded(verdicts.of_impact(report), asked)

    def describe(self, table: str, match: str) -> Answer:
        asked = self._ask(compared=False)
        if not table:
            return facts.of_listing(looking_up.tables(asked.request), match) | asked.scope
        return facts.of_table(looking_up.table(asked.request, table), match) | asked.scope

    def lineage(self, table: str, column: str) -> Answer:
        asked = self._ask(compared=False)
        return facts.of_lineage(looking_up.lineage(asked.request, table, column)) | asked.scope

    def _is_another(self, workspace: Workspace, base: str) -> bool:
        with suppress(PlainError):  # there may be no main branch
            return workspace.base_commit(base) != workspace.base_commit(self._options.base)
        return False

    def _ask(self, base: str = "", base_manifest: str = "", *, compared: bool) -> _Asked:
        workspace, options = Workspace(find_root()), self._options
        options = replace(options, base=base or options.base)
        if base_manifest:
            options = replace(options, base_manifest=_inside(workspace, base_manifest), base_catalog=None)
        if not compared:
            options = replace(options, base_manifest=None, base_catalog=None)
        grants, whose = Grants(options.see) if options.see else EVERYTHING, "--see"
        if self._account and not options.see:
            environment, patterns, whose = self._account.view()
            options, grants = replace(options, environment=environment), Grants(patterns)
        request = replace(options.request(workspace, compared=compared), grants=grants)
        scope: dict[str, object] = {}
        if compared:
            scope["base"] = (workspace.base_commit(options.base) or "no commit")[:12]
        if "*" not in grants.patterns:
            patterns_said = ", ".join(grants.patterns) or "no table"
            scope["grants"] = f"{patterns_said} (of {whose}). Any other table reads as missing."
        return _Asked(workspace, request, scope)


def _shown(report: Report, request: Request, examples: bool) -> Report:
    if examples:
        from gates.judging.examples import with_examples

        report = with_examples(report, request)
    return cut_for(report, request.grants, is_author=True)


def _concluded(said: Answer, asked: _Asked) -> Answer:
    if asked.workspace.head() != asked.request.head:
        stale = answer("out_of_date", "A file was saved while this ran, so it is of an older tree.", "Call it again.")
        return stale | ({"passed": False} if "passed" in said else {})
    if said["result"] == "nothing_judged" and asked.request.base is not None and not asked.request.changed:
        said = verdicts.nothing_changed(said)
    return said | asked.scope


def _inside(workspace: Workspace, written: str) -> Path:
    top = workspace.repository.root if workspace.repository else workspace.root
    with suppress(ValueError, OSError):
        path = (workspace.root / written).resolve()
        if path.is_relative_to(top.resolve()) and path.is_file():
            return path
    raise PlainError(f"There is no file {written} in this repository.")
