"""What Redline offers to Python programs. See docs/python.md. Nothing here needs Django or a server."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gates.errors import PlainError
from gates.grants import EVERYTHING, Grants
from gates.judging import chain
from gates.project.given import Files, tree_of
from gates.project.model import PolicyFile
from gates.project.proposal import Artifacts, Metabase, Request
from gates.report.document import Answer, Item, Report, Verdict
from gates.report.evidence import (
    BeforeAfter,
    CatalogEvidence,
    ColumnMoves,
    DifferentialEvidence,
    DryRunEvidence,
    EngineResult,
    InputRead,
    ModelCompared,
    ModelRun,
    NoEvidence,
    ReaderRun,
    TableFound,
    TestRun,
)
from gates.report.examples import EngineExample, Example, NoExample, Rows
from gates.report.finding import ExcerptLine, Finding
from gates.report.gate import Gate, GateResult, Reason, State
from gates.report.impact import Change, Impact, MetabaseAge, Reached, Relabelling, Step, Unresolved
from gates.report.packing import spelled_out
from gates.report.ruling import Hit, Notification, Ruling
from gates.report.unchecked import Unchecked
from gates.report.visibility import cut_for

if TYPE_CHECKING:
    from gates.dialect.rule import Rule
    from gates.plane.engines.interface import Engine
    from gates.plane.sources.base import Source

__all__ = [
    "Answer",
    "BeforeAfter",
    "CatalogEvidence",
    "Change",
    "ColumnMoves",
    "DifferentialEvidence",
    "DryRunEvidence",
    "Engine",
    "EngineExample",
    "EngineResult",
    "Example",
    "ExcerptLine",
    "Finding",
    "Gate",
    "GateResult",
    "Hit",
    "Impact",
    "InputRead",
    "Item",
    "MetabaseAge",
    "ModelCompared",
    "ModelRun",
    "NoEvidence",
    "NoExample",
    "Notification",
    "PlainError",
    "Reached",
    "ReaderRun",
    "Reason",
    "Relabelling",
    "Report",
    "Rows",
    "Rule",
    "Ruling",
    "Source",
    "State",
    "Step",
    "TableFound",
    "TestRun",
    "Unchecked",
    "Unresolved",
    "Verdict",
    "as_json",
    "judge",
]  # fmt: skip

_Path = str | os.PathLike[str]
_MARKS_OF_A_PROJECT = ("redline.yml", "redline.yaml", "dbt_project.yml", "pipelines/", "catalog/")


def judge(
    head: Files,
    base: Files | None = None,
    *,
    plane: _Path | None = None,
    environment: str = "prod",
    see: Iterable[str] | None = None,
    policy: _Path | None = None,
    metabase: _Path | None = None,
    manifest: _Path | None = None,
    catalog: _Path | None = None,
    base_manifest: _Path | None = None,
    base_catalog: _Path | None = None,
) -> Report:
    """Run the gates on a project: a folder, or a mapping of paths to contents.

    With a `base`, what differs from it is judged, with impact and the policy; without one, every model. Without a
    `plane` file, no SQL runs. `see` has patterns of the tables that the caller may see, by default all of them.

    A fault of the project is in the report. `PlainError` means that an argument cannot be used.
    """
    grants = EVERYTHING if see is None else Grants((see,) if isinstance(see, str) else tuple(see))
    if base is None and any(each is not None for each in (policy, metabase, base_manifest)):
        raise PlainError("A policy, a Metabase snapshot or a base's manifest has no effect without a base.")
    try:
        request = Request(
            tree_of(head, compared=base is not None),
            None if base is None else tree_of(base, compared=True),
            environment,
            grants,
            head_artifacts=_artifacts(manifest, catalog),
            base_artifacts=_artifacts(base_manifest, base_catalog),
            metabase=None if metabase is None else Metabase(Path(metabase).read_bytes()),
            policy=None if policy is None else PolicyFile(os.fspath(policy), Path(policy).read_bytes()),
        )
    except OSError as error:
        raise PlainError(f"{error.filename} cannot be read: {error.strerror}.") from None
    if not any(path.startswith(_MARKS_OF_A_PROJECT) for path in (*request.head.files, *request.head.links)):
        raise PlainError("There is no redline.yml at the top of the project. Start one with `rl init`.")
    if plane is None:
        return spelled_out(cut_for(chain.judge(request, None), grants, is_author=True))
    from gates.plane.plane import Plane

    with Plane(Path(plane)) as running:
        running.warm()
        return spelled_out(cut_for(chain.judge(request, running), grants, is_author=True))


def as_json(report: Report) -> dict[str, Any]:
    """What `rl check -o json` prints, ready for `json.dumps`."""
    from gates.common.serial import to_json

    return to_json(report)


def _artifacts(manifest: _Path | None, catalog: _Path | None) -> Artifacts | None:
    if manifest is None:
        if catalog is not None:
            raise PlainError("A dbt catalog needs its manifest.")
        return None
    return Artifacts(Path(manifest).read_bytes(), None if catalog is None else Path(catalog).read_bytes())


# Hidden from type checkers, which would otherwise accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> type:
        """These three bring in a parser or a validator, which a program that only judges never needs."""
        if name == "Engine":
            from gates.plane.engines.interface import Engine as found
        elif name == "Source":
            from gates.plane.sources.base import Source as found
        elif name == "Rule":
            from gates.dialect.rule import Rule as found
        else:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return found
