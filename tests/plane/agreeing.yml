# Both engines give the same values, however differently they spell them.
numbers:
  trailing_zeros: select id, cast(amount as decimal(18,6)) * 1.000 as a, cast(0.5 as decimal(2,2)) as h, -0.50 as n, 100 as c, 0.0 as z from raw.orders
  negative_zero: select id, -1 * weight * 0 as z, ceil(-0.4) as c, round(-0.001, 2) as r from raw.orders
  not_finite: select cast('nan' as double precision) as n, cast('infinity' as double precision) as i, cast('-infinity' as real) as m
  nan_by_sum: select cast('infinity' as double precision) + cast('-infinity' as double precision) as n
  whole_quotient: select id, id * 4 / 2 as twice, 1000000000000 * id / 1 as large from raw.orders
  large_whole_double: select 1152921504606846976 / 1 as power_of_two
  exponents: select cast(1e300 as double precision) as large, cast(1e-300 as double precision) as small
  variance: select status, var_samp(amount) as v, var_pop(weight) as p, stddev_pop(quantity) as s from raw.orders group by 1
  large_variance: select method, var_samp(amount_cents * 1000.0) as v, var_pop(amount_cents * 977) as p from raw.payments group by 1
  regression: select corr(amount, weight) as c, regr_slope(weight, quantity) as s, covar_pop(discount, id) as v, regr_r2(amount, id) as r from raw.orders
  roots: select id, sqrt(amount) as s, ln(amount + 1) as l, exp(discount) as e, power(amount, 0.37) as p, sin(weight) as w from raw.orders
  from_the_mean: select id, amount - avg(amount) over (partition by status) as d, weight - avg(weight) over () as w from raw.orders
  residue_of_sum: select sum(d) as nothing from (select amount - avg(amount) over () as d from raw.orders) t
  residue_of_mean: select avg(d) as nothing from (select amount - avg(amount) over () as d from raw.orders) t
  residue_of_large_sums: select sum(amount * 1000 / 7) - sum(amount * 1000) / 7 as nothing from raw.orders
  shares: select id, amount / sum(amount) over () as share, sum(amount / 3) over (order by id) as running from raw.orders
  moving_mean: select id, avg(weight) over (order by id rows between 5 preceding and current row) as m from raw.orders
  moving_variance: select id, stddev_samp(weight) over (order by id rows between 2 preceding and current row) as m from raw.orders
  on_rounding_boundaries: select id, (id * 1000000.0 + 0.5) / 3 * 3 / 1000000 as a, (id + 0.0000000005) / 7 * 7 as b from raw.orders
  noise_reorders_rows: select (id % 3) * 0.1 / 3 * 3 + id / 7.0 - id / 7.0 as a, id * 1.0 / 3 as b from raw.orders
  billions_by_thirds: select id, (90000000000.00 + id) / 3 as third from raw.orders
  trillions_by_sevenths: select id, (9000000000000000.00 + id) / 7 as seventh from raw.orders
  tiny_quotients: select id, 0.000000000001 / id as tiny from raw.orders
  single_precision: select status, sum(cast(weight as real)) as s, min(cast(weight as real)) * 1.1 as m from raw.orders group by 1
  float_is_single_on_one: select id, cast(amount as float) as f from raw.orders
  beyond_a_bigint: select sum(9000000000000000000 + id) as s from raw.orders
  ranks: select id, percent_rank() over (order by amount) as p, cume_dist() over (order by amount) as c from raw.orders
  median: select percentile_cont(0.5) within group (order by weight) as m from raw.orders
times:
  date_or_timestamp: select id, date_trunc('month', shipped_on) as m, shipped_on + interval '1 day' as n, shipped_on + 1 as d from raw.orders
  fractions: select timestamp '2024-01-01 00:00:00.120' as a, timestamp '2024-01-01 10:00:00' as b, time '01:02:03.500' as c
  time_of_day: select id, cast(ordered_at as time) as t, time '24:00:00' as e from raw.orders
  zoned_time: select cast('01:02:03+02' as timetz) as a, cast('23:00:00-05:30' as timetz) as b
  zones: select id, paid_at at time zone 'Asia/Kolkata' as a, cast(paid_at as timestamp) at time zone 'America/New_York' as b from raw.payments
  beyond_python: select date '12345-01-01' as a, cast('infinity' as date) as b, cast('-infinity' as timestamp) as c
  before_christ: select date '0001-01-01' - 400 as a, timestamp '0001-01-01 00:00:00' - interval '25 hours' as b, timestamptz '0001-01-01 00:00:00+00' - interval '1 day' as c
  days_between: select id, shipped_on - cast(ordered_at as date) as days, extract(epoch from ordered_at) as e from raw.orders
  day_or_hours: select id, interval '1 hour' * id as a, interval '1 day' * id / 2 as b from raw.orders
  mixed_signs: select interval '-13 months' + interval '3 days' - interval '1.5 seconds' as a, interval '0 days' as z, interval '400 years' as y
  ages: select id, age(ordered_at, timestamp '2020-02-15 01:00:00') as a from raw.orders
  mean_interval: select status, avg(ordered_at - timestamp '2024-01-01') as a from raw.orders group by 1
  divided_interval: select id, (ordered_at - timestamp '2024-01-01') / 7 as a from raw.orders
  today: select current_date as d
others:
  booleans: select id, is_gift, amount > 10 as large, null as nothing, cast(null as integer) as none from raw.orders
  padding: select id, cast(status as char(12)) as s from raw.orders
  uuids: select cast('A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11' as uuid) as u
  bytes: select cast('abc' as bytea) as b, cast('' as bytea) as e, array[cast('a' as bytea)] as l
  awkward_text: select id, note, note || chr(10) || '"\' as n, 'NULL' as w from raw.orders
  json_spacing: |
    select cast('{"b": [1.0, 2e0, null], "a": {"é": "\u00e9"}, "n": 12345678901234567890}' as json) as j, to_json(1.50) as n, to_json(array[1, 2]) as l
  arrays: select status, array_agg(id order by id) as ids, array_agg(note order by id) as notes, array_agg(is_gift order by id) as gifts from raw.orders group by 1
  arrays_of_noise: select status, array_agg(amount / 3 order by id) as thirds, array_agg(paid order by id) as times from (select *, date_trunc('day', shipped_on) as paid from raw.orders) o group by 1
  awkward_arrays: select array['', 'NULL', null, 'a,b', '{x}', '"q"', 'back\slash', ' s '] as a, array[array[1, 2], array[3, null]] as b, cast(array[] as integer[]) as e
  arrays_of_intervals: select array[interval '1 day', interval '25 hours'] as a
  rows: select id, row(id, status, is_gift, amount, note, weight) as r from raw.orders
  alias_case: select id as OrderId, status as "Status", amount as a_very_long_name_that_goes_on_and_on_well_past_what_postgresql_will_keep from raw.orders
  comment_and_semicolon: "-- it's a comment\nselect id, '100%' as p, '%s ? $1' as q from raw.orders; -- the end"
  no_rows: select id, weight, array[id] as a from raw.orders where id < 0
  many_rows: select a.id, b.id as other, a.weight / 3 as w from raw.orders a cross join raw.customers b
