select
    o.channel,
    count(distinct o.order_id) as orders,
    sum(i.quantity) / count(distinct o.order_id) as units_per_order
from staging.orders as o
join staging.order_items as i on i.order_id = o.order_id
group by o.channel
