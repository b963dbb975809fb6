select
    id as customer_id,
    lower(trim(email)) as email,
    upper(country) as country,
    postcode,
    signed_up_on,
    coalesce(newsletter, false) as newsletter
from raw.customers
