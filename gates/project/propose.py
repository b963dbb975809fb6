"""A request's trees to a proposal: both projects, the items, and what cannot be read."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

from gates.project.items import items_between
from gates.project.layout import at_root
from gates.project.model import DbtSettings, Project, Settings
from gates.project.overlays import foreign_overlay_faults
from gates.project.proposal import Artifacts, Proposal, Request
from gates.project.reader import file_fault, read_project, read_settings
from gates.project.tree import Tree
from gates.project.yaml_file import YamlError

_WANTED = {"head": "this revision", "base": "the target branch's tip"}
_FLAGS = {"head": "--manifest", "base": "--base-manifest"}


def read_proposal(request: Request) -> Proposal:
    if request.base is None:
        return _as_it_stands(request)
    base_tree, head_tree = request.base, request.head
    old_settings, new_settings = _settings(base_tree), _settings(head_tree)
    old_dbt = old_settings.dbt if old_settings else None
    # Taking `dbt:` out must not take the models out of the gates' sight.
    new_dbt = (new_settings.dbt if new_settings else None) or old_dbt
    base = _read_side(request, base_tree, request.base_artifacts, old_dbt, "base")
    head = _read_side(request, head_tree, request.head_artifacts, new_dbt, "head")
    if request.policy:
        base, head = replace(base, policy=request.policy), replace(head, policy=request.policy)

    items = items_between(base, head, every_model=_settings_file(base_tree) != _settings_file(head_tree))
    if any(fault.model is None for fault in head.unreadable):
        # What a broken file declares is unknown, not gone.
        items = tuple(item for item in items if item.action != "removed")
    judged = tuple(item.name for item in items if item.name in head.models and item.action != "removed")
    judged = tuple(dict.fromkeys(judged))

    touched, named = base_tree != head_tree or new_dbt is not None, set(judged)
    unreadable = [fault for fault in head.unreadable if (fault.model in named if fault.model else touched or judged)]
    if old_dbt or request.base_artifacts:
        # No change set can mend the target's artifacts, and without them nothing can be compared.
        native = read_project(base_tree, request.environment).unreadable
        unreadable += [fault for fault in base.unreadable if fault.model is None and fault not in native]
    if new_dbt and not request.up_to_date:
        message = "dbt's artifacts describe one tree, and the branch is not up to date with its target."
        unreadable = [file_fault("redline.yml", message, "Merge the target into the branch, or rebase, and push.")]
    unreadable += foreign_overlay_faults(base_tree, head_tree, head, request.environment, request.elsewhere)

    # Settings that the target lacks or cannot read are those of the change that mends them.
    sides = [side for side, own in ((base, old_settings), (head, new_settings)) if own or side is head]
    settings = tuple(dict.fromkeys(replace(side.settings, dbt=head.settings.dbt) for side in sides))
    return Proposal(base, head, items, judged, settings, tuple(unreadable), request.grants, request.metabase)


def read_head(request: Request) -> Project:
    settings = _settings(request.head)
    return _read_side(request, request.head, request.head_artifacts, settings.dbt if settings else None, "head")


def _as_it_stands(request: Request) -> Proposal:
    head = read_head(request)
    judged = {name: model for name, model in head.models.items() if request.only is None or name in request.only}
    items = items_between(Project(), Project(models=judged))
    # Chosen models are not held up by the broken manifests of others.
    bearing = ("",) if request.only is None else ("redline.", "catalog/")
    unreadable = tuple(
        fault for fault in head.unreadable if (fault.model in judged if fault.model else fault.file.startswith(bearing))
    )
    return Proposal(Project(), head, items, tuple(judged), (head.settings,), unreadable, request.grants)


def _settings(tree: Tree) -> Settings | None:
    with suppress(YamlError):  # the project's reader reports it
        return read_settings(tree)
    return None


def _settings_file(tree: Tree) -> list[bytes | None]:
    return [tree.read(path) for path in at_root(tree, "redline")]


def _read_side(
    request: Request, tree: Tree, artifacts: Artifacts | None, dbt: DbtSettings | None, side: Literal["head", "base"]
) -> Project:
    native = read_project(tree, request.environment)
    if artifacts is None or (dbt is None and tree.files):
        if dbt is None:
            return native
        wanting = file_fault(
            "redline.yml",
            f"dbt's artifacts for {_WANTED[side]} have not arrived.",
            f"Run `dbt compile` on that commit. Then `rl upload` for a server, or {_FLAGS[side]} for `rl check`.",
        )
        return replace(native, unreadable=(*native.unreadable, wanting))

    from gates.project.dbt.reader import read_dbt  # only dbt projects pay for this import

    settings = replace(native.settings, dbt=dbt or DbtSettings())
    other = request.base_artifacts if side == "head" else request.head_artifacts
    built = read_dbt(artifacts, tree if tree.files else None, settings, side, other)
    return replace(
        built,
        tables={**native.tables, **built.tables},
        models={**built.models, **native.models},
        exposures={**built.exposures, **native.exposures},
        policy=native.policy,
        unreadable=(*native.unreadable, *built.unreadable),
    )
