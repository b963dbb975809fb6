select channel, count(*) as orders from raw.orders group by channel
