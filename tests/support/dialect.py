"""The Dialect gate on a bare text."""

from gates.dialect.check import check_dialect
from gates.project.model import Model, Settings
from gates.project.statement import Statement


def findings(sql, dialect="portable", functions=()):
    model = Model("marts.m", ("marts", "m"), Statement(sql, "m.sql"))
    return check_dialect(model, Settings(dialect, functions=tuple(functions)))


def rules(sql, dialect="portable", functions=()):
    return [finding.rule for finding in findings(sql, dialect, functions)]
