assets:
  - name: staging.customers
    sql: customers.sql
    description: Customers, with tidy addresses and countries.
    key: [customer_id]
  - name: staging.products
    sql: products.sql
    description: Products, with their margin at list price.
    key: [product_id]
  - name: staging.orders
    sql: orders.sql
    description: Orders, less those placed to test the shop.
    key: [order_id]
    tests:
      - accepted_values: {column: status, values: [paid, shipped, delivered, cancelled]}
      - relationships: {column: customer_id, to: raw.customers, field: id}
  - name: staging.order_items
    sql: order_items.sql
    description: Order lines, with their amount after discount.
    key: [order_id, product_id]
    tests:
      - expression: net_amount > 0
  - name: staging.payments
    sql: payments.sql
    description: Payments, in euros.
    key: [payment_id]
