assets:
  - name: marts.order_totals
    sql: order_totals.sql
    description: One row for each order, with its units and value.
    key: [order_id]
  - name: marts.daily_revenue
    sql: daily_revenue.sql
    description: Revenue of fulfilled orders, as the board sees it.
    key: [ordered_on, channel]
    columns:
      ordered_on: date
      channel: text
      orders: bigint
      revenue: decimal(18,2)
    meta: {critical: true}
  - name: marts.product_sales
    sql: product_sales.sql
    description: Units, revenue and rank within its category, for each product.
    key: [product]
  - name: marts.refund_rates
    sql: refund_rates.sql
    description: The share of each month's orders that were refunded.
    key: [order_month]
    tests:
      - expression: refund_rate between 0 and 1
