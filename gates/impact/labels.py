"""Objects that stay, with other labels."""

from collections.abc import Iterator

from gates.project.model import Exposure, Labels, Model, Project, Table
from gates.project.proposal import Proposal
from gates.report.impact import Relabelling

_LONGEST_VALUE = 60


def relabellings(proposal: Proposal) -> Iterator[Relabelling]:
    for item in proposal.items:
        old, new = (_declared(project, item.kind, item.name) for project in (proposal.base, proposal.head))
        if old is None or new is None:
            continue
        said = list(_differences("label", old.meta, new.meta))
        if isinstance(old, Exposure) and isinstance(new, Exposure):
            said += _exposure_differences(old, new)
        elif isinstance(old, Model) and isinstance(new, Model):
            # dbt repeats `meta` inside `config`.
            said += _differences("setting", *({**side.config, "meta": None} for side in (old, new)))
        if said:
            yield Relabelling(item.name, None, _sentence(said))
        before, after = _column_labels(old), _column_labels(new)
        for column in dict.fromkeys([*before, *after]):
            if _has(old, column) and _has(new, column):
                said = list(_differences("label", before.get(column, {}), after.get(column, {})))
                yield from [Relabelling(item.name, column, _sentence(said))] if said else []


def _declared(project: Project, kind: str, name: str) -> Model | Table | Exposure | None:
    if kind == "exposure":
        return project.exposures.get(name)
    return project.tables.get(name) if kind == "table" else project.models.get(name)


def _column_labels(declared: Model | Table | Exposure) -> dict[str, Labels]:
    if isinstance(declared, Exposure):
        return {}
    labels = {column.name: column.meta for column in declared.columns or () if column.meta}
    return labels | dict(declared.column_meta)


def _has(declared: Model | Table | Exposure, column: str) -> bool:
    columns = None if isinstance(declared, Exposure) else declared.columns
    return columns is None or any(each.name == column for each in columns)


def _differences(noun: str, old: Labels, new: Labels) -> Iterator[str]:
    for key in dict.fromkeys([*old, *new]):
        if key not in new:
            yield f"the {noun} {key} is gone"
        elif key not in old:
            yield f"the {noun} {key} is new, as {_shown(new[key])}"
        elif old[key] != new[key] or type(old[key]) is not type(new[key]):  # True == 1
            yield f"the {noun} {key} went from {_shown(old[key])} to {_shown(new[key])}"


def _exposure_differences(old: Exposure, new: Exposure) -> Iterator[str]:
    for key in ("type", "owner"):
        if getattr(old, key) != getattr(new, key):
            yield f"its {key} went from {_shown(getattr(old, key))} to {_shown(getattr(new, key))}"
    if gone := [name for name in old.depends_on if name not in new.depends_on]:
        yield f"it no longer depends on {', '.join(gone)}"
    if added := [name for name in new.depends_on if name not in old.depends_on]:
        yield f"it now depends on {', '.join(added)}"


def _shown(value: object) -> str:
    if isinstance(value, list | tuple):
        text = f"[{', '.join(map(_shown, value[:_LONGEST_VALUE]))}]"
    else:
        text = "nothing" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"


def _sentence(said: list[str]) -> str:
    text = "; ".join(said)
    return f"{text[0].upper()}{text[1:]}."
