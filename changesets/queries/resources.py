"""What is on the environments' branches, and the warnings on direct pushes."""

from contextlib import suppress
from dataclasses import dataclass, replace

from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from changesets.access.actor import Actor
from changesets.access.lookup import find_environment, mirror_of
from changesets.access.rights import environments_with, grants_of, roles_of
from changesets.errors import Forbidden, Invalid, NotFound
from changesets.judging.inputs import folder_judged_by
from changesets.models import Environment, Resource, Role
from changesets.repository import GitError
from changesets.review.diff_sides import text_of
from changesets.storage.text import storable
from changesets.syncing.project_folder import with_paths_from_top
from gates.grants import Grants
from gates.models import Outcome
from gates.report.document import Report
from gates.report.evidence import CatalogEvidence, DifferentialEvidence, DryRunEvidence
from gates.report.gate import GateResult
from gates.report.visibility import cut_for
from gates.runs.stored import report_in

PROTECTION = "Only protecting the branch on the git host stops such a push."
ADVICE = f"{Resource.BLOCKS_NOTHING} {PROTECTION}"
_WITH_SQL = ("asset", "view", "semantic_model")


@dataclass(frozen=True)
class ResourceDetail:
    # With its `change_set`, if one brought its SQL.
    resource: Resource
    # Of its file. None where there is no SQL, no grant, or no way to the repository.
    text: str | None
    # For a direct push, once judged.
    report: Report | None


def resources(actor: Actor, environment: str, kind: str = "", text: str = "") -> list[Resource]:
    """Those that the actor has a grant on, by name."""
    target = find_environment(actor, environment)
    found = target.resources.filter(name__icontains=storable(text.strip()[:500])).select_related("environment")
    grants, is_admin = grants_of(actor, target), roles_of(actor)[target.pk] == Role.ADMIN
    return [each for each in found if kind in ("", each.kind) and (is_admin or _is_granted(each, grants))]


def resource(actor: Actor, environment: str, name: str, kind: str = "") -> ResourceDetail:
    """An admin sees that a resource is there, and its state. Its SQL and findings take a grant, as for anyone."""
    target = find_environment(actor, environment)
    named = target.resources.filter(name=storable(name)).select_related("change_set", "environment", "run")
    grants, is_admin = grants_of(actor, target), roles_of(actor)[target.pk] == Role.ADMIN
    found = next((each for each in named if kind in ("", each.kind) and (is_admin or _is_granted(each, grants))), None)
    if found is None:
        raise NotFound("There is no resource of that name.")
    report = report_in(found.run) if found.run else None
    if report and found.run:
        report = with_paths_from_top(report, folder_judged_by(found.run))
    text = _text(target, found) if found.kind in _WITH_SQL and _is_granted(found, grants) else None
    return ResourceDetail(found, text, report and cut_for(_only(report, found.name), grants))


def warnings(actor: Actor, environment: str = "", state: str = "") -> QuerySet[Resource]:
    """For admins. With no state: those that did not pass. `all` is every direct push, also those that did."""
    if not (administered := environments_with(actor, Role.ADMIN)):
        raise Forbidden("That takes the admin role.")
    if state not in ("", "all", *Outcome.values):
        raise Invalid(f"The state is all, or one of {', '.join(Outcome.values)}.", "state")
    outcomes = Outcome.values if state == "all" else [state] if state else Resource.WARNINGS
    found = Resource.objects.filter(environment__in=administered, outcome__in=outcomes)
    found = found.filter(environment__name=storable(environment)) if environment else found
    order = ("-blocks", Coalesce("affected_at", "changed_at").desc(), "name")
    return found.select_related("environment", "run").defer("run__report").order_by(*order)


def warning_count(actor: Actor) -> int:
    """0 for who is no admin."""
    administered = environments_with(actor, Role.ADMIN)
    return Resource.objects.filter(environment__in=administered, outcome__in=Resource.WARNINGS).count()


def _is_granted(found: Resource, grants: Grants) -> bool:
    return bool(grants.patterns) and all(map(grants.allows, found.stands_on))


def _text(environment: Environment, found: Resource) -> str | None:
    mirror = mirror_of(environment)
    with suppress(GitError):
        commit = environment.scanned_tip or environment.tip or found.commit
        mirror.fetch([commit])
        tree = mirror.tree(mirror.commits([commit])[commit].tree, environment.folder)
        content = tree.read(found.file.removeprefix(f"{environment.folder}/"))
        return None if content is None else text_of(content)
    return None


def _only(report: Report, name: str) -> Report:
    """A run may have judged many resources at once."""
    reads = report.access.reads.get(name, ())

    def narrowed(result: GateResult) -> GateResult:
        evidence = result.evidence
        if isinstance(evidence, CatalogEvidence):
            evidence = CatalogEvidence(tuple(each for each in evidence.tables if each.table in reads))
        elif isinstance(evidence, DifferentialEvidence):
            evidence = DifferentialEvidence(tuple(each for each in evidence.models if each.model == name))
        elif isinstance(evidence, DryRunEvidence) and len(evidence.models) > 1:
            inputs = tuple(each for each in evidence.inputs if each.table in reads)
            evidence = replace(evidence, inputs=inputs, models=tuple(m for m in evidence.models if m.model == name))
        if isinstance(evidence, DryRunEvidence):
            evidence = replace(evidence, tests=tuple(each for each in evidence.tests if each.model == name))
        notes = tuple(note for note in result.notes if note.model in (None, name))
        return replace(result, evidence=evidence, notes=notes)

    return replace(report, gates=tuple(map(narrowed, report.gates)))
