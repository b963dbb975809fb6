assets:
  - name: staging.customers
    sql: customers.sql
    description: Customers, with tidy addresses and countries.
  - name: staging.products
    sql: products.sql
    description: Products, with their margin at list price.
  - name: staging.orders
    sql: orders.sql
    description: Orders, less those placed to test the shop.
  - name: staging.order_items
    sql: order_items.sql
    description: Order lines, with their amount after discount.
  - name: staging.payments
    sql: payments.sql
    description: Payments, in euros.
