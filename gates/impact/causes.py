"""Which changes a provable break is to be blamed on."""

from gates.impact.breaks import Break
from gates.report.finding import Finding
from gates.report.impact import Change
from gates.report.reach import objects_in


def causes(breaks: list[Break], changes: list[Change]) -> dict[tuple[str, str], list[Finding]]:
    """By the model and column of each change. A slip in an edited model's own SQL may have none."""
    arriving: dict[str, list[Change]] = {each.model: [] for each in breaks}
    for change in changes if breaks else ():
        for name in {
            change.model,
            *(each.name for each in objects_in(change.reach) if each.kind == "model"),
        } & arriving.keys():
            arriving[name].append(change)
    caused: dict[tuple[str, str], list[Finding]] = {}
    for each in breaks:
        for change in _likeliest(each, arriving[each.model]):
            caused.setdefault((change.model, change.column), []).append(each.finding)
    return caused


def _likeliest(broken: Break, changes: list[Change]) -> list[Change]:
    upstream = [change for change in changes if change.model != broken.model]
    structural = [change for change in changes if change.kind != "logic_changed"]
    return (
        [change for change in structural if change.column == broken.name]
        or [change for change in upstream if change.kind != "logic_changed" and _feeds(change, broken)]
        or [change for change in upstream if change.kind != "logic_changed"]
        or [change for change in upstream if _feeds(change, broken)]
    )


def _feeds(change: Change, broken: Break) -> bool:
    return any((each.name, each.column) == (broken.model, broken.name) for each in objects_in(change.reach))
