select order_id, customer_id, channel, ordered_on
from staging.orders
where status = 'paid' and shipped_on is null
