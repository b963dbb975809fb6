tables:
- name: raw.customers
  columns:
    id: integer
    email: text
    country: text
    postcode: text
    signed_up_on: date
    newsletter: boolean
- name: raw.order_items
  columns:
    order_id: integer
    product_id: integer
    quantity: integer
    unit_price: decimal(18,2)
    discount: decimal(18,2)
- name: raw.orders
  columns:
    id: integer
    customer_id: integer
    status: text
    channel: text
    ordered_at: timestamp
    shipped_on: date
- name: raw.payments
  columns:
    id: integer
    order_id: integer
    method: text
    amount_cents: integer
    paid_at: timestamp
- name: raw.products
  columns:
    id: integer
    name: text
    category: text
    list_price: decimal(18,2)
    unit_cost: decimal(18,2)
- name: raw.refunds
  columns:
    id: integer
    order_id: integer
    reason: text
    amount: decimal(18,2)
    refunded_on: date
