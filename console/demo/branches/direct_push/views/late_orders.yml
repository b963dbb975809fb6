name: marts.late_orders
sql: late_orders.sql
description: Paid orders that are overdue.
