select
    id as product_id,
    name as product,
    category,
    list_price,
    unit_cost,
    list_price - unit_cost as unit_margin
from raw.products
