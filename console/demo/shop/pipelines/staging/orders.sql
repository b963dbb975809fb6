select
    id as order_id,
    customer_id,
    status,
    channel,
    cast(ordered_at as date) as ordered_on,
    shipped_on,
    status = 'shipped' or status = 'delivered' as is_fulfilled
from raw.orders
where status <> 'test'
