select
    id as payment_id,
    order_id,
    method,
    amount_cents * 0.01 as amount,
    cast(paid_at as date) as paid_on
from raw.payments
