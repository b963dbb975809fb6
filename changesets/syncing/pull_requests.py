"""What a sync must know of pull requests: heads that are on no branch, and merges that Apply asked the host for."""

from dataclasses import replace
from datetime import timedelta

from django.utils import timezone

from changesets.models import Application, ChangeSet, Environment, PullRequest
from changesets.repository.mirror import Mirror
from changesets.review.merged import Merge

# A merge after this long is somebody else's.
_PATIENCE = timedelta(minutes=10)


def heads_of(mirror: Mirror, environment: Environment) -> dict[str, str]:
    """Each branch's commit, and that of each open change set from a fork, under its `branch`. Raises GitError."""
    heads = mirror.heads()
    forks = environment.change_sets.filter(state__in=ChangeSet.OPEN).exclude(fork_ref="")
    refs = dict(forks.values_list("branch", "fork_ref"))
    # A host deletes a branch that it has merged, and with it the only other sign that a later commit went in.
    approved = PullRequest.objects.filter(
        host__environment=environment, change_set__state=ChangeSet.State.APPROVED, ended=False
    )
    rows = approved.values_list("change_set__branch", "ref", "change_set__current__head")
    deleted = {branch: (ref, head) for branch, ref, head in rows if branch not in heads and branch not in refs}
    found = mirror.refs([*refs.values(), *(ref for ref, _ in deleted.values())])
    heads |= {branch: found[ref] for branch, ref in refs.items() if ref in found}
    return heads | {branch: found[ref] for branch, (ref, head) in deleted.items() if found.get(ref, head) != head}


def claim_merges(mirror: Mirror, merged: dict[str, tuple[str, Merge]]) -> list[Application]:
    """Takes from `merged` those that an Apply asked for and that gave the judged tree, and returns them as landed."""
    asked = Application.objects.filter(revision__change_set__in=merged, asked_at__gt=timezone.now() - _PATIENCE)
    landed = []
    for push in asked.select_related("revision", "user", "run").order_by("-asked_at"):
        head, merge = merged.get(key := push.revision.change_set_id, ("", None))
        if merge is None or head != push.revision.head:
            continue
        if merge.commit and mirror.commits([merge.commit])[merge.commit].tree == push.run.tree:
            push.commit = merge.commit
            landed.append(push)
            del merged[key]
        else:
            merged[key] = head, replace(merge, how=ChangeSet.Merged.WITH_MORE)
    return landed
