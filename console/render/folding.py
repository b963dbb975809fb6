"""One entry for what a report says alike of many columns, as it does when a model's rows change."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gates.report.impact import Change, Reached, Step
from gates.report.reach import Hop, Paths, Reach, objects_in
from gates.report.ruling import Hit


@dataclass(frozen=True)
class Entry:
    # It has the reach of all the columns, perhaps with no paths.
    change: Change
    columns: tuple[str, ...]

    @property
    def is_of_rows(self) -> bool:
        return self.change.rows and self.change.kind == "logic_changed" and len(self.columns) > 1


def fold_changes(changes: Iterable[Change]) -> list[Entry]:
    """Each model's entries stay together, with a change to its rows first."""
    models: dict[str, dict[object, list[Change]]] = defaultdict(lambda: defaultdict(list))
    for change in changes:
        alike = change.kind, change.semantic, change.breaking, change.confirmed, change.rows, change.summary
        models[change.model][alike].append(change)
    folded: list[Entry] = []
    for groups in models.values():
        first, *rest = sorted(map(_entry, groups.values()), key=lambda entry: not entry.is_of_rows)
        folded += [first, *(_without(first.change.summary, each) if first.is_of_rows else each for each in rest)]
    return folded


def fold_hits(hits: Iterable[Hit], changes: Iterable[Change]) -> list[Hit]:
    """A rule that fired on every column of a change to the rows has fired on the model."""
    of_rows = {
        (entry.change.model, column): entry.change.summary
        for entry in fold_changes(changes)
        if entry.is_of_rows
        for column in entry.columns
    }
    groups: dict[object, list[Hit]] = defaultdict(list)
    for number, hit in enumerate(hits):
        summary = of_rows.get((hit.model or "", hit.column or ""))
        groups[number if summary is None else (hit.rule, hit.decision, hit.model, summary)].append(hit)
    return [group[0] if len(group) == 1 else _one_hit(group) for group in groups.values()]


def _without(of_rows: str, entry: Entry) -> Entry:
    """A column with an edit of its own repeats what happened to the rows."""
    own = entry.change.summary.removeprefix(f"{of_rows}; ").removesuffix(f"; {of_rows}")
    return replace(entry, change=replace(entry.change, summary=own))


def _entry(changes: Sequence[Change]) -> Entry:
    reach: dict[object, Reached] = {}
    for each in (each for change in changes for each in objects_in(change.reach)):
        reach.setdefault((each.kind, each.name, each.column), each)
    merged = replace(
        changes[0],
        reach=tuple(reach.values()),
        hidden=max(change.hidden for change in changes),
        reach_unknown=any(change.reach_unknown for change in changes),
        dashboards_unknown=any(change.dashboards_unknown for change in changes),
    )
    return Entry(merged, tuple(change.column for change in changes))


def _all_paths(hits: Sequence[Hit]) -> tuple[list[str], Sequence[tuple[Step, ...]]]:
    """One to each object, from the model, with their names. A model and an exposure may have one name."""
    if all(isinstance(hit.paths, Paths) or not hit.paths for hit in hits):
        found: dict[tuple[str, bool], tuple[Reach, Hop]] = {}
        for reach, hops in (part for hit in hits if isinstance(hit.paths, Paths) for part in hit.paths.parts):
            for hop in hops:
                found.setdefault((hop.name, hop.step.is_exposure), (reach, hop))
        return [name for name, _ in found], Paths.of(found.values(), from_model=True)
    paths: dict[tuple[str, bool], tuple[Step, ...]] = {}
    for name, path in (pair for hit in hits for pair in zip(hit.reached, hit.paths, strict=False)):
        paths.setdefault((name, bool(path) and path[-1].is_exposure), (Step(path[0].name), *path[1:]) if path else path)
    return [name for name, _ in paths], tuple(paths.values())


def _one_hit(hits: Sequence[Hit]) -> Hit:
    named, paths = _all_paths(hits)
    with_path = set(named)
    return replace(
        hits[0],
        column=None,
        reached=(*named, *dict.fromkeys(name for hit in hits for name in hit.reached if name not in with_path)),
        paths=paths,
        hidden=max(hit.hidden for hit in hits),
        fired_on_unknown=any(hit.fired_on_unknown for hit in hits),
        on_labels=any(hit.on_labels for hit in hits),
        stale=any(hit.stale for hit in hits),
        precision="table" if any(hit.precision == "table" for hit in hits) else hits[0].precision,
        how_to_clear=tuple(dict.fromkeys(way for hit in hits for way in hit.how_to_clear)),
    )
