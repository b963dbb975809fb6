select
    ordered_on,
    channel,
    count(*) as orders,
    sum(total) as revenue
from marts.order_totals
where is_fulfilled
group by ordered_on, channel
