"""Generated rows for the demo's shop: the same every time, some as CSV and some as Parquet."""

import random
from collections import defaultdict
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import csv, parquet

SCHEMAS = ("raw", "hr")
CUSTOMERS, ORDERS = 900, 5_000

_OPENED = date(2024, 1, 1)
_CENT = Decimal("0.01")
_RANGE = {
    "Camping": ("Tent", "Sleeping bag", "Stove", "Lantern"),
    "Clothing": ("Rain jacket", "Fleece", "Wool socks", "Sun hat"),
    "Climbing": ("Rope", "Harness", "Helmet", "Chalk bag"),
    "Hiking": ("Backpack", "Poles", "Boots", "Compass"),
}
_STATUSES = {"delivered": 70, "shipped": 12, "paid": 8, "cancelled": 9, "test": 1}
_AS_PARQUET = ("raw/orders", "raw/order_items", "raw/payments")

Row = dict[str, Any]


def write_data(folder: Path) -> None:
    """Into `folder/raw` and `folder/hr`."""
    dice = random.Random(7)
    tables: dict[str, list[Row]] = defaultdict(list)
    tables["raw/customers"] = [_customer(number, dice) for number in range(1, CUSTOMERS + 1)]
    tables["raw/products"] = _products(dice)
    for number in range(1, ORDERS + 1):
        _add_order(number, tables, dice)
    tables["hr/salaries"] = [
        {"employee_id": number, "team": team, "monthly_salary": dice.randrange(2_800, 5_600, 50)}
        for number, team in enumerate(("warehouse", "support", "buying") * 6, start=1)
    ]
    for name, rows in tables.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name in _AS_PARQUET:
            parquet.write_table(pa.Table.from_pylist(rows), folder / f"{name}.parquet")
        else:
            csv.write_csv(pa.Table.from_pylist(rows), folder / f"{name}.csv")


def _customer(number: int, dice: random.Random) -> Row:
    country = dice.choice(("DE", "DE", "FR", "de", "AT", "GB"))
    # British postcodes start with letters, which the dry-run scenario overlooks.
    postcode = (
        f"LS{dice.randint(1, 29)} {dice.randint(1, 9)}QX" if country == "GB" else str(dice.randint(10_000, 99_999))
    )
    return {
        "id": number,
        "email": f"Customer{number}@example.com",
        "country": country,
        "postcode": postcode,
        "signed_up_on": _OPENED + timedelta(days=number // 3),
        "newsletter": dice.choice((True, False, False, None)),
    }


def _products(dice: random.Random) -> list[Row]:
    products: list[Row] = []
    for category, names in _RANGE.items():
        for name in (f"{name}, {line}" for name in names for line in ("classic", "light")):
            price = dice.randrange(9, 240) + Decimal("0.90")
            cost = (price * dice.randint(40, 70) / 100).quantize(_CENT)
            products.append(
                {"id": len(products) + 1, "name": name, "category": category, "list_price": price, "unit_cost": cost}
            )
    return products


def _add_order(number: int, tables: dict[str, list[Row]], dice: random.Random) -> None:
    customer = dice.choice(tables["raw/customers"])
    day = customer["signed_up_on"] + timedelta(days=dice.randint(0, 400))
    ordered_at = datetime(day.year, day.month, day.day, dice.randint(7, 22), dice.randint(0, 59))
    (status,) = dice.choices(list(_STATUSES), list(_STATUSES.values()))
    shipped = status in ("shipped", "delivered")
    tables["raw/orders"].append(
        {
            "id": number,
            "customer_id": customer["id"],
            "status": status,
            "channel": dice.choice(("web", "web", "web", "app", "app", "phone")),
            "ordered_at": ordered_at,
            "shipped_on": day + timedelta(days=dice.randint(1, 4)) if shipped else None,
        }
    )
    total = sum(
        _add_item(number, product, tables, dice) for product in dice.sample(tables["raw/products"], dice.randint(1, 4))
    )
    if shipped or status == "paid":
        method = dice.choice(("card", "card", "wallet", "invoice"))
        tables["raw/payments"].append(
            {
                "id": number,
                "order_id": number,
                "method": method,
                "amount_cents": int(total * 100),
                "paid_at": ordered_at,
            }
        )
    if status == "delivered" and dice.random() < 0.06:
        reason, refunded_on = dice.choice(("wrong size", "damaged", "late")), day + timedelta(days=dice.randint(6, 30))
        tables["raw/refunds"].append(
            {"id": number, "order_id": number, "reason": reason, "amount": total, "refunded_on": refunded_on}
        )


def _add_item(order: int, product: Row, tables: dict[str, list[Row]], dice: random.Random) -> Decimal:
    quantity = dice.choice((1, 1, 1, 2, 3))
    price: Decimal = product["list_price"]
    discount = (price / 10).quantize(_CENT) if dice.random() < 0.2 else None
    tables["raw/order_items"].append(
        {
            "order_id": order,
            "product_id": product["id"],
            "quantity": quantity,
            "unit_price": price,
            "discount": discount,
        }
    )
    return quantity * price - (discount or 0)
