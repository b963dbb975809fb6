name: sales
table: marts.daily_revenue
dimensions:
  day: ordered_on
  channel: channel
measures:
  revenue: sum(revenue)
  orders: sum(orders)
