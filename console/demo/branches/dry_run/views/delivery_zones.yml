name: marts.delivery_zones
sql: delivery_zones.sql
description: Customers in each delivery zone.
