select
    order_id,
    product_id,
    quantity,
    quantity * unit_price - coalesce(discount, 0) as net_amount
from raw.order_items
