assets:
  - name: marts.order_totals
    sql: order_totals.sql
    description: One row for each order, with its units and value.
  - name: marts.daily_revenue
    sql: daily_revenue.sql
    description: Revenue of fulfilled orders, as the board sees it.
    columns:
      ordered_on: date
      channel: text
      orders: bigint
      revenue: decimal(18,2)
    meta: {critical: true}
  - name: marts.product_sales
    sql: product_sales.sql
    description: Units, revenue and rank within its category, for each product.
  - name: marts.refund_rates
    sql: refund_rates.sql
    description: The share of each month's orders that were refunded.
