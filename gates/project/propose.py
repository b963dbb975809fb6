"""A request's trees to a proposal: both projects, the items, what cannot be read, and what goes unchecked."""

import posixpath
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from gates.project.accounting import changed_between, files_read, is_sql, unchecked_files
from gates.project.dbt.missing import missing
from gates.project.items import items_between
from gates.project.layout import POLICY_STEMS, at_root
from gates.project.model import DbtSettings, Project, Settings
from gates.project.overlays import foreign_overlay_faults
from gates.project.proposal import Artifacts, Proposal, Request
from gates.project.reader import file_fault, read_project, read_settings
from gates.project.retested import new_or_edited, of_models, retested
from gates.project.tree import PROJECT_FOLDERS, Tree
from gates.project.yaml_file import YamlError
from gates.report.finding import Finding
from gates.report.unchecked import Unchecked

if TYPE_CHECKING:
    from gates.project.dbt.reader import Compiled

_SAVED_SINCE = "This file was saved after dbt wrote its manifest, which may not show it. Run `dbt compile` again."


@dataclass(frozen=True)
class _Side:
    tree: Tree
    project: Project
    compiled: "Compiled | None" = None
    # Why dbt's artifacts cannot be used. Without them nothing can be compared, whatever the change is.
    wanting: tuple[Finding, ...] = ()


def read_proposal(request: Request) -> Proposal:
    if request.base is None:
        return _as_it_stands(request)
    base_tree, head_tree = request.base, request.head
    old_settings, new_settings = _settings(base_tree), _settings(head_tree)
    old_dbt = old_settings.dbt if old_settings else None
    # Taking `dbt:` out must not take the models out of the gates' sight.
    new_dbt = (new_settings.dbt if new_settings else None) or old_dbt
    old = _read_side(request, base_tree, request.base_artifacts, old_dbt, "base")
    new = _read_side(request, head_tree, request.head_artifacts, new_dbt, "head")
    base, head = old.project, new.project
    if request.policy:
        base, head = replace(base, policy=request.policy), replace(head, policy=request.policy)

    changed = changed_between(base_tree, head_tree) if request.changed is None else request.changed
    unchecked, unseen = _account(old, new, changed)
    unchecked += _stale(request, (old, new), unchecked)
    # `ignore` is the way out of a block, so an edit of it alone must not put every model on trial.
    only_ignore = (
        old_settings and new_settings != old_settings and _but_ignore(new_settings) == _but_ignore(old_settings)
    )
    every_model = _settings_file(base_tree) != _settings_file(head_tree) and not only_ignore
    items = items_between(base, head, every_model=every_model, also=unseen)
    broken = [fault for fault in head.unreadable if _was_broken(fault, old, new, changed)]
    faults = [fault for fault in head.unreadable if fault not in broken]
    judged = tuple(item.name for item in items if item.name in head.models and item.action != "removed")
    judged = tuple(dict.fromkeys(judged))
    # A model whose tests alone change is an item, so that its owners see it, but its SQL is not put on trial.
    # An author sees the items of their change, so a test must not make an item of what is hidden from them.
    if others := set(filter(request.grants.allows, retested(base, head))):
        items = items_between(base, head, every_model=every_model, also=others | unseen.keys())
    if any(fault.model is None for fault in faults):
        # What a broken file declares is unknown, not gone.
        items = tuple(item for item in items if item.action != "removed")

    touched, named = base_tree != head_tree or new_dbt is not None or bool(new.wanting), set(judged)
    unreadable = [fault for fault in faults if (fault.model in named if fault.model else touched or judged)]
    unreadable += old.wanting
    if new_dbt and not request.up_to_date:
        message = "dbt's artifacts describe one tree, and the branch is not up to date with the target branch."
        unreadable = [file_fault("redline.yml", message, "Merge the target branch into it, or rebase, and push.")]
    unreadable += foreign_overlay_faults(base_tree, head_tree, head, request.environment, request.elsewhere)
    if any(fault.model is None for fault in unreadable):
        unchecked = []  # which files the project is made of is not known yet

    # Settings that the target lacks or cannot read are those of the change that mends them.
    sides = [side for side, own in ((base, old_settings and not old.wanting), (head, True)) if own]
    settings = tuple(dict.fromkeys(replace(side.settings, dbt=head.settings.dbt, ignore=()) for side in sides))
    return Proposal(
        base,
        head,
        items,
        judged,
        settings,
        tuple(unreadable),
        request.grants,
        request.metabase,
        tuple(unchecked),
        # A change cannot silence itself, but for the one that starts the project.
        (old_settings or new_settings or Settings()).ignore if old_settings or not base.models else (),
        unseen,
        (*broken, *_submodules(head_tree)),
        new_or_edited(base, head),
    )


def read_head(request: Request) -> Project:
    return _read_head(request).project


def _read_head(request: Request) -> _Side:
    settings = _settings(request.head)
    return _read_side(request, request.head, request.head_artifacts, settings.dbt if settings else None, "head")


def _as_it_stands(request: Request) -> Proposal:
    side = _read_head(request)
    head = side.project
    judged = {name: model for name, model in head.models.items() if request.only is None or name in request.only}
    items = items_between(Project(), Project(models=judged))
    # Chosen models are not held up by the broken manifests of others.
    bearing = ("",) if request.only is None else ("redline.", "catalog/")
    unreadable = tuple(
        fault for fault in head.unreadable if (fault.model in judged if fault.model else fault.file.startswith(bearing))
    )
    unchecked: list[Unchecked] = []
    if request.only is None and not unreadable:
        paths = request.head.files if request.changed is None else request.changed
        unchecked, _ = _account(None, side, [path for path in paths if is_sql(path) and not path.startswith("../")])
        unchecked += _stale(request, (side,), unchecked)
    proposal = Proposal(Project(), head, items, tuple(judged), (head.settings,), unreadable, request.grants)
    tests = of_models(head, request.only)
    return replace(proposal, unchecked=tuple(unchecked), ignore=head.settings.ignore, judged_tests=tests)


def _account(old: _Side | None, new: _Side, changed: Collection[str]) -> tuple[list[Unchecked], dict[str, str]]:
    """What goes unchecked, and the models that may give other rows though their SQL does not show it."""
    base_tree, judged = old.tree if old else Tree(), files_read(new.tree, new.project) if changed else set()
    if old and changed:
        judged |= files_read(old.tree, old.project) - new.tree.files.keys()
    unchecked: list[Unchecked] = []
    unseen: dict[str, str] = {}
    if new.compiled:
        from gates.project.dbt.differences import differences, fixture_files
        from gates.project.dbt.tests_not_run import not_run

        if old and old.compiled:
            found = differences(old.compiled, new.compiled, changed)
            unchecked, unseen, judged = found.unchecked, found.unseen, judged | found.files
        else:
            judged |= new.compiled.files.in_manifest() | fixture_files(new.compiled, changed)
            unchecked = list(dict.fromkeys(not_run(new.compiled, key) for key in new.compiled.tests.not_run))
    dbt = new.project.settings.dbt
    return [
        *unchecked,
        *unchecked_files(base_tree, new.tree, changed, judged, dbt.project_dir if dbt else None),
    ], unseen


def _stale(request: Request, sides: Collection[_Side], listed: Collection[Unchecked]) -> list[Unchecked]:
    """A manifest holds the text of SQL files, which shows it to be stale. Of YAML files, only their age can."""
    saved = request.saved_since_compile - {each.file for each in listed if each.reason == "not_compiled"}
    read = {path for side in sides if saved and side.compiled for path in side.compiled.files.settings_files()}
    return [Unchecked(path, None, "not_compiled", _SAVED_SINCE) for path in sorted(saved & read)]


def _was_broken(fault: Finding, old: _Side, new: _Side, changed: Collection[str]) -> bool:
    """Whether a file's fault is the target's, and the change keeps clear of all that the file may declare."""
    if fault.model or fault in new.wanting or fault not in old.project.unreadable:
        return False
    stem = posixpath.splitext(fault.file)[0]
    if stem in ("redline", *POLICY_STEMS):
        return False
    beside = (
        f"{posixpath.dirname(fault.file).removesuffix('/overlays')}/" if stem.startswith("pipelines/") else f"{stem}."
    )
    return not any(path == fault.file or path.startswith(beside) for path in changed)


def _submodules(tree: Tree) -> list[Finding]:
    inside = (path for path in tree.others if path.endswith("/") and path.startswith(PROJECT_FOLDERS))
    return [file_fault(path.rstrip("/"), "It is a submodule.") for path in inside]


def _settings(tree: Tree) -> Settings | None:
    with suppress(YamlError):  # the project's reader reports it
        return read_settings(tree)
    return None


def _but_ignore(settings: Settings | None) -> Settings | None:
    return settings and replace(settings, ignore=())


def _settings_file(tree: Tree) -> list[bytes | None]:
    return [tree.read(path) for path in at_root(tree, "redline")]


def _read_side(
    request: Request, tree: Tree, artifacts: Artifacts | None, dbt: DbtSettings | None, side: Literal["head", "base"]
) -> _Side:
    native = read_project(tree, request.environment)
    if dbt is None and (artifacts is None or tree.files):
        return _Side(tree, native)
    settings = replace(native.settings, dbt=dbt or DbtSettings())
    if artifacts is None:
        found: Compiled | Finding = missing(request, tree, dbt or DbtSettings(), side)
    else:
        from gates.project.dbt.reader import read_compiled  # only dbt projects pay for this import

        other = request.base_artifacts if side == "head" else request.head_artifacts
        found = read_compiled(artifacts, tree if tree.files else None, settings, side, other)
    if isinstance(found, Finding):
        return _Side(tree, replace(native, settings=settings, unreadable=(*native.unreadable, found)), None, (found,))
    built = found.project
    project = replace(
        built,
        tables={**native.tables, **built.tables},
        models={**built.models, **native.models},
        exposures={**built.exposures, **native.exposures},
        data_tests={**built.data_tests, **native.data_tests},
        policy=native.policy,
        unreadable=native.unreadable,
    )
    return _Side(tree, project, found)
