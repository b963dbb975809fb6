with real_orders as (
    select *
    from raw.orders
    where not status = 'test'
)

select
    o.id as order_id,
    o.customer_id,
    o.status,
    o.channel,
    o.ordered_at::date as ordered_on,
    o.shipped_on,
    o.status in ('delivered', 'shipped') as is_fulfilled
from real_orders as o
