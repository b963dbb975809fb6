name: marts.open_orders
sql: open_orders.sql
description: Orders that the warehouse has still to ship.
