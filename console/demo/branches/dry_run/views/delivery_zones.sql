select
    country,
    cast(left(postcode, 2) as integer) as delivery_zone,
    count(*) as customers
from staging.customers
group by 1, 2
