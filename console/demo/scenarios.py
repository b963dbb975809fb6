"""The demo's project (`shop/`), and the branches proposed to it (`branches/`)."""

from dataclasses import dataclass
from pathlib import Path

_HERE = Path(__file__).parent

# Patterns by user. Only the admin sees `hr`.
_SHOP_TABLES = ("raw.*", "staging.*", "marts.*")
GRANTS = {"author": _SHOP_TABLES, "reviewer": _SHOP_TABLES, "agent": _SHOP_TABLES, "admin": ("*",)}


@dataclass(frozen=True)
class Scenario:
    name: str
    branch: str
    title: str
    description: str
    author: str = "author"

    @property
    def files(self) -> dict[str, bytes]:
        """What the branch adds or replaces. No two touch one file, so any of them can be applied."""
        return _files_in(_HERE / "branches" / self.name)


SCENARIOS = (
    Scenario(
        "clean",
        "category-margin",
        "Add margin by category",
        "Buying wants to see each month which categories earn their shelf space.",
    ),
    Scenario(
        "dialect",
        "latest-orders",
        "Add each customer's latest order",
        "For the support desk. Ported from a query that ran on another warehouse.",
    ),
    Scenario("catalog", "country-revenue", "Add revenue by country", "For the spring shipping contracts."),
    Scenario("hidden_table", "payroll", "Add payroll by team", "To set staff costs beside revenue."),
    Scenario(
        "dry_run",
        "delivery-zones",
        "Count customers by delivery zone",
        "The carrier prices by the first two digits of the postcode.",
    ),
    Scenario(
        "fan_out",
        "customer-channel",
        "Add the sales channel to customers",
        "So that the mailing can tell app users from web users.",
    ),
    Scenario("differential", "basket-size", "Add basket size by channel", "Do app orders hold more than web orders?"),
    Scenario("unreadable", "cohorts", "Add monthly cohorts", "The start of a retention pipeline."),
    Scenario("no_sql", "glossary", "Add a glossary", "Says what we mean by fulfilled and by revenue."),
    Scenario(
        "policy_block",
        "drop-discounts",
        "Stop taking discounts off order lines",
        "Marketing will book discounts as a cost of its own.",
    ),
    Scenario("refactor", "tidy-orders", "Tidy the orders model", "Easier to read, and the same rows and values."),
    Scenario("agent", "payment-mix", "Add the monthly payment mix", "Shows which payment methods grow.", "agent"),
)

# Pushed straight to the environment's branch, around the gates.
DIRECT_PUSH = Scenario("direct_push", "main", "Add a quick list of late orders", "")


def write_project(folder: Path) -> None:
    for path, content in _files_in(_HERE / "shop").items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def _files_in(folder: Path) -> dict[str, bytes]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
