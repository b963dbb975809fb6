"""What a change does to the tests of a project."""

from collections.abc import Collection

from gates.project.model import Project


def new_or_edited(base: Project, head: Project) -> tuple[str, ...]:
    return tuple(name for name, test in head.data_tests.items() if base.data_tests.get(name) != test)


def retested(base: Project, head: Project) -> set[str]:
    """The tables and models that gain or lose a test or a key, or have one edited."""
    names = {head.data_tests[name].model for name in new_or_edited(base, head)}
    names.update(test.model for name, test in base.data_tests.items() if head.data_tests.get(name) != test)
    names.update(name for name, new in head.models.items() if base.models.get(name, new).key != new.key)
    names.update(name for name, new in head.tables.items() if base.tables.get(name, new).key != new.key)
    return names


def of_models(project: Project, names: Collection[str] | None) -> tuple[str, ...]:
    """With None, every test: those of tables too."""
    return tuple(name for name, test in project.data_tests.items() if names is None or test.model in names)
