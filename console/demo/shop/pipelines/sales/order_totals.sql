select
    o.order_id,
    o.customer_id,
    o.ordered_on,
    o.channel,
    o.is_fulfilled,
    sum(i.quantity) as units,
    sum(i.net_amount) as total
from staging.orders as o
join staging.order_items as i on i.order_id = o.order_id
group by o.order_id, o.customer_id, o.ordered_on, o.channel, o.is_fulfilled
