select
    c.email,
    c.country,
    case when v.lifetime_value >= 1000 then 'regular' else 'occasional' end as segment
from staging.customers as c
join marts.customer_value as v on v.customer_id = c.customer_id
where c.newsletter
