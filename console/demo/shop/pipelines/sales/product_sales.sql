with sold as (
    select product_id, sum(quantity) as units, sum(net_amount) as revenue
    from staging.order_items
    group by product_id
)

select
    p.product,
    p.category,
    coalesce(s.units, 0) as units,
    coalesce(s.revenue, 0) as revenue,
    rank() over (partition by p.category order by s.revenue desc nulls last) as rank_in_category
from staging.products as p
left join sold as s on s.product_id = p.product_id
