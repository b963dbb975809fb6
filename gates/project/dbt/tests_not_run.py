"""Tests that cannot be run, where a change bears on them."""

from collections.abc import Collection, Iterator

from gates.project.dbt.reader import Compiled
from gates.project.dbt.templates import bare_sql
from gates.report.unchecked import Unchecked


def not_run(side: Compiled, key: str, what: str = "") -> Unchecked:
    """A test's name holds those of its models, so it is told of as the model's, or else as the file's."""
    left, is_unit = side.tests.not_run[key], key in side.manifest.unit_tests
    subject = f"A {'unit test' if is_unit else 'test'}"
    sentence = f"{f'{subject} {what}. It' if what else subject} is not run, since {left.why}."
    return Unchecked(left.file, left.model, "dbt_unit_test" if is_unit else "dbt_test", sentence)


def of_changed_models(base: Compiled, head: Compiled, unseen: Collection[str]) -> Iterator[tuple[str, Unchecked]]:
    """Each with its unique id. A unit test has rows of its own, so what is upstream of its model is nothing to it."""
    if not head.tests.not_run:
        return
    edited = {key for key, name in head.names.items() if name in unseen or _content(base, name) != _content(head, name)}
    readers: dict[str, list[str]] = {}
    for key, node in head.manifest.nodes.items():
        for read in node.depends_on.nodes:
            readers.setdefault(read, []).append(key)
    pending, reached = list(edited), set(edited)
    for key in pending:
        pending += (new := set(readers.get(key, ())) - reached)
        reached |= new
    models = {head.names[key] for key in edited}
    for key, left in head.tests.not_run.items():
        if left.model in models if key in head.manifest.unit_tests else key in reached:
            yield key, not_run(head, key, "bears on what this change edits")


def _content(side: Compiled, name: str) -> object:
    model, table = side.project.models.get(name), side.project.tables.get(name)
    if model and model.statement:
        return bare_sql(model.statement.text)
    return table and (table.relation, table.seed)
