select
    cast(date_trunc('month', paid_on) as date) as paid_month,
    method,
    count(*) as payments,
    sum(amount) as amount
from staging.payments
group by 1, 2
