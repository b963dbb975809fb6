select order_id, ordered_on, now() as checked_at
from marts.open_orders
where ordered_on < current_date - 5
limit 100
