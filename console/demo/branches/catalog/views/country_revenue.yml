name: marts.country_revenue
sql: country_revenue.sql
description: Revenue by the customer's country.
