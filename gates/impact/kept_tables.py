"""dbt adds rows to the table of an incremental model or a snapshot, so its columns must still suit that table."""

from collections.abc import Iterable, Iterator

from gates.impact.sides import Side
from gates.report.unchecked import Unchecked

_REFRESH = "Its next run on the table that is there may fail. Build it once with `--full-refresh`."
_MIGRATE = "Its next run on the table that is there may fail. Alter that table first."


def misfit_tables(moved: Iterable[str], base: Side, head: Side) -> Iterator[Unchecked]:
    """`moved` are the models whose columns differ."""
    for name in sorted(moved):
        old, new = base.project.models.get(name), head.project.models.get(name)
        kind = new.config.get("materialized") if new else None
        if not (old and new and new.statement and new.statement.compiled) or kind not in ("incremental", "snapshot"):
            continue
        before, after = (dict(side.schema.shape(name).columns) for side in (base, head))
        retyped = any(
            before[each] and after[each] and before[each] != after[each] for each in before.keys() & after.keys()
        )
        gone, added = bool(before.keys() - after.keys()), bool(after.keys() - before.keys())
        fails = {"fail": gone or added or retyped, "append_new_columns": retyped, "sync_all_columns": False}
        misfits = retyped if kind == "snapshot" else fails.get(str(new.config.get("on_schema_change")), gone or retyped)
        if misfits and old.config.get("materialized") == kind and old.relation == new.relation:
            advice = _MIGRATE if kind == "snapshot" else _REFRESH
            yield Unchecked(new.statement.file, name, "dbt_existing_table", f"Its columns change. {advice}")
