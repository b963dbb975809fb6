name: marts.latest_orders
sql: latest_orders.sql
description: Each customer's latest order.
