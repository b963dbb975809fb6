select
    cast(date_trunc('month', o.ordered_on) as date) as order_month,
    count(*) as orders,
    count(r.id) as refunded,
    count(r.id) * 1.0 / count(*) as refund_rate
from staging.orders as o
left join raw.refunds as r on r.order_id = o.order_id
group by 1
