"""What a search costs, counted in rows and before it runs, so that the count is the same on any machine."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

# Planning a query takes about as long as reading this many rows.
QUERY_ROWS = 50_000
# So many pairs of rows are compared in the time that one row is read.
_PAIRS_A_ROW = 4
_PAIRING = {"CROSS_PRODUCT", "NESTED_LOOP_JOIN", "BLOCKWISE_NL_JOIN"}


class WorkSpent(Exception):
    pass


@dataclass
class Work:
    left: float

    def spend(self, rows: int) -> None:
        """Raises `WorkSpent`, and then spends nothing."""
        if rows > self.left:
            raise WorkSpent
        self.left -= rows


def pairing_cost(plan: Mapping[str, Any], longest: int) -> int:
    """Of the joins in DuckDB's plan that try every pair of rows. No table shows more than `longest` rows."""
    pairs = 0

    def rows(node: Mapping[str, Any]) -> int:
        nonlocal pairs
        below = [rows(child) for child in node["children"]]
        if node["name"] in _PAIRING:
            pairs += prod(below)
        if node["name"] == "CROSS_PRODUCT":
            return prod(below)
        if node["name"] == "UNGROUPED_AGGREGATE":
            return 1
        most = max(below, default=longest)
        if below and "GROUP_BY" not in node["name"]:
            return most
        # An estimate is for whole files, and guesses that a filter keeps a fifth, be it only the horizon's.
        estimate = int(node["extra_info"].get("Estimated Cardinality") or most)
        return min(most, estimate * (5 if "Filters" in node["extra_info"] else 1))

    rows(plan)
    return pairs // _PAIRS_A_ROW
