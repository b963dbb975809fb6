name: marts.category_margin
sql: category_margin.sql
description: Revenue and margin of fulfilled orders, by category and month.
