with channels as (
    select distinct customer_id, channel
    from raw.orders
)

select
    c.id as customer_id,
    lower(trim(c.email)) as email,
    upper(c.country) as country,
    c.postcode,
    c.signed_up_on,
    coalesce(c.newsletter, false) as newsletter,
    ch.channel
from raw.customers as c
left join channels as ch on ch.customer_id = c.id
