tables:
  - name: raw.customers
    description: One row for each account in the web shop.
    columns:
      id: integer
      email: {type: text, meta: {pii: true}}
      country: text
      postcode: {type: text, meta: {pii: true}}
      signed_up_on: date
      newsletter: boolean
  - name: raw.products
    columns:
      id: integer
      name: text
      category: text
      list_price: decimal(10,2)
      unit_cost: decimal(10,2)
  - name: raw.orders
    columns:
      id: bigint
      customer_id: integer
      status: text
      channel: text
      ordered_at: timestamp
      shipped_on: date
  - name: raw.order_items
    columns:
      order_id: bigint
      product_id: integer
      quantity: integer
      unit_price: decimal(10,2)
      discount: decimal(10,2)
  - name: raw.payments
    columns:
      id: bigint
      order_id: bigint
      method: text
      amount_cents: bigint
      paid_at: timestamp
  - name: raw.refunds
    columns:
      id: bigint
      order_id: bigint
      reason: text
      amount: decimal(10,2)
      refunded_on: date
