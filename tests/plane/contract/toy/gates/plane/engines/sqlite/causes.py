"""Constructs that SQLite means otherwise than the other engines."""

from sqlglot import exp

from gates.plane.causes import signs
from gates.plane.causes.cause import Cause

CAUSES = (
    Cause("like-case", (exp.Like,), signs.always, "LIKE ignores case on SQLite", "Compare `lower(x)`.", ("sqlite",)),
)
