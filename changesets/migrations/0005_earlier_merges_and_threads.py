"""Fills the new columns for what an earlier release stored."""

from typing import Any

from django.db import migrations

from changesets.judging.unjudged import stand_in

_MERGED_UNAPPROVED = "The environment's branch already holds this change, which was not approved here."


def _is_own_report(revision: Any) -> bool:
    """The run that found a change merged was never recorded as its verdict."""
    run = revision.run
    return bool(run.stage == "done" and run.tree and run.summary["verdict"]["submit"]["sentence"] == revision.sentence)


def _keep_reports(apps: Any, schema_editor: Any) -> None:
    events, runs = apps.get_model("changesets", "AuditEvent").objects, apps.get_model("gates", "Run").objects
    closings = events.filter(action="change_set.closed").order_by("id").values_list("change_set", "via", "detail")
    found_merged = {key: (via, detail.get("reason")) == ("server", _MERGED_UNAPPROVED) for key, via, detail in closings}
    change_sets = apps.get_model("changesets", "ChangeSet").objects
    for change_set in change_sets.filter(applied_by=None).select_related("current__run").defer("current__run__report"):
        revision = change_set.current
        is_merged = change_set.state == "applied" or (change_set.state == "closed" and found_merged.get(change_set.pk))
        if _is_own_report(revision):
            revision.last_judged_id = revision.run_id
        elif is_merged:
            revision.run = runs.create(environment=revision.run.environment, **stand_in(revision.sentence))
        revision.save(update_fields=["run", "last_judged"])
        if is_merged:
            change_sets.filter(pk=change_set.pk).update(merged="unknown")


def _make_threads(apps: Any, schema_editor: Any) -> None:
    """A reply was a second comment on the same line."""
    comments = apps.get_model("changesets", "Comment").objects
    firsts: dict[tuple[object, ...], int] = {}
    places = comments.exclude(path="").order_by("id")
    for key, *place in places.values_list("pk", "revision__change_set", "path", "side", "blob", "line"):
        if (first := firsts.setdefault(tuple(place), key)) != key:
            comments.filter(pk=key).update(reply_to=first)


class Migration(migrations.Migration):
    dependencies = [("changesets", "0004_merges_and_threads")]

    operations = [
        migrations.RunPython(_keep_reports, migrations.RunPython.noop),
        migrations.RunPython(_make_threads, migrations.RunPython.noop),
    ]
