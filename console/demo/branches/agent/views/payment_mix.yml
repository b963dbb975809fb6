name: marts.payment_mix
sql: payment_mix.sql
description: Payments by method and month.
