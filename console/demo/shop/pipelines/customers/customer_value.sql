select
    c.customer_id,
    c.country,
    min(t.ordered_on) as first_order_on,
    count(t.order_id) as orders,
    coalesce(sum(t.total), 0) as lifetime_value
from staging.customers as c
left join marts.order_totals as t on t.customer_id = c.customer_id and t.is_fulfilled
group by c.customer_id, c.country
