name: marts.basket_size
sql: basket_size.sql
description: Average units in an order, by channel.
