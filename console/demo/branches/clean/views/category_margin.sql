select
    p.category,
    cast(date_trunc('month', o.ordered_on) as date) as order_month,
    sum(i.net_amount) as revenue,
    sum(i.net_amount - i.quantity * p.unit_cost) as margin
from staging.order_items as i
join staging.orders as o on o.order_id = i.order_id
join staging.products as p on p.product_id = i.product_id
where o.is_fulfilled
group by 1, 2
