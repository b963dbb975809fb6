select
    order_id,
    product_id,
    quantity,
    quantity * unit_price as net_amount
from raw.order_items
