"""Overlays of other environments. No gate here can judge them, so a change may only carry them over."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from gates.project.assets import declare_pipeline
from gates.project.layout import layout_of
from gates.project.model import Project
from gates.project.reader import file_fault, one_file
from gates.project.tree import Tree
from gates.project.yaml_file import YamlError
from gates.report.finding import Finding


def foreign_overlay_faults(
    base: Tree, head: Tree, project: Project, environment: str, elsewhere: Mapping[str, Tree] | None
) -> Iterator[Finding]:
    layout = layout_of(head)
    foreign = {key: files for key, files in layout.overlays.items() if key[1] != environment}
    in_force = {model.statement.file for model in project.models.values() if model.statement} if foreign else set()
    in_force.update(test.statement.file for test in project.data_tests.values() if test.kind == "sql")
    for (folder, other), files in foreign.items():
        own_sql = [path for path in overlay_sql(head, layout.pipelines.get(folder, []), files) if path not in in_force]
        for path in (*files, *own_sql):
            content = (head.read(path), head.links.get(path))
            if content == (base.read(path), base.links.get(path)) or content == (None, None):
                continue
            if elsewhere is None:
                instead = f"Check it with `--env {other}`. A server lets it through once {other}'s branch has it."
            elif other not in elsewhere:
                instead = f"Register the environment {other} first, then propose the overlay there."
            elif content != (elsewhere[other].read(path), elsewhere[other].links.get(path)):
                instead = f"Propose it to {other} first. Once that branch has the same bytes, it may come along here."
            else:
                continue
            unknown = ", which is not registered" if elsewhere is not None and other not in elsewhere else ""
            message = f"This belongs to the overlay of the environment {other}{unknown}; {environment} cannot judge it."
            yield file_fault(path, message, instead)


def overlay_sql(tree: Tree, manifests: list[str], overlays: list[str]) -> list[str]:
    """The SQL files that an overlay puts in force."""
    with suppress(YamlError):  # the overlay's own environment reports that
        if manifest := one_file(tree, manifests):
            declarations = declare_pipeline(*manifest, one_file(tree, overlays))
            paths = [each.sql_path for each in declarations if each.sql_at is not each.declared_at]
            tests = (test for each in declarations for test in each.tests)
            paths += [test.sql_path for test in tests if test.sql_path and test.at.document.file in overlays]
            return [real for path in paths if (real := tree.resolve(path))]
    return []
