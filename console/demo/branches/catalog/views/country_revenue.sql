select
    c.contry,
    count(*) as orders,
    sum(t.total) as revenue
from marts.order_totals as t
join staging.customers as c on c.customer_id = t.customer_id
where t.is_fulfilled
group by 1
