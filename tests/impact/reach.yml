# Readers of marts.stg, with the columns that a change of its `amount` reaches.
- sql: select id, amount, amount as gross, amount + 1 as more from marts.stg
  reaches: {amount: direct_passthrough, gross: renamed_passthrough, more: derived_recompute}
- sql: select id, note from marts.stg
  reaches: {}
- sql: select * from marts.stg
  reaches: {amount: direct_passthrough}
- sql: with a as (select amount as x, id from marts.stg), b as (select * from a) select id, x as amount from b
  reaches: {amount: direct_passthrough}
- sql: with unused as (select 1 as x from marts.stg where amount > 1) select id from marts.stg
  reaches: {}
- sql: select id, note from marts.stg where amount > 1
  reaches: {id: rowset_filter, note: rowset_filter}
- sql: select c.name from raw.customers c join marts.stg s on s.amount = c.credit
  reaches: {name: rowset_filter}
- sql: select o.weight from raw.orders o join marts.stg using (amount)
  reaches: {weight: rowset_filter}
- sql: select o.weight from raw.orders o natural join marts.stg
  reaches: {weight: rowset_filter}
- sql: select amount as a, count(*) as n from marts.stg group by 1
  reaches: {a: renamed_passthrough, n: rowset_filter}
- sql: select id from marts.stg group by id having sum(amount) > 1
  reaches: {id: rowset_filter}
- sql: select distinct id, amount from marts.stg
  reaches: {id: rowset_filter, amount: direct_passthrough}
- sql: select id from marts.stg order by amount
  reaches: {}
- sql: select id from marts.stg order by amount limit 1
  reaches: {id: rowset_filter}
- sql: select distinct on (status) id from marts.stg order by status, amount
  reaches: {id: rowset_filter}
- sql: select id, rank() over (order by amount) as r from marts.stg
  reaches: {r: derived_recompute}
- sql: select id, rank() over v as r from marts.stg window w as (partition by amount), v as (w order by id)
  reaches: {r: derived_recompute}
- sql: select count(*) filter (where amount > 1) as n, count(*) as m from marts.stg
  reaches: {n: derived_recompute}
- sql: select id, credit from raw.customers union all select id, amount from marts.stg
  reaches: {credit: renamed_passthrough}
- sql: select id, credit from raw.customers union select id, amount from marts.stg
  reaches: {id: rowset_filter, credit: renamed_passthrough}
- sql: select id, credit from raw.customers except select id, amount from marts.stg
  reaches: {id: rowset_filter, credit: rowset_filter}
- sql: select id, (select max(id) from marts.stg where amount > credit) as top from raw.customers
  reaches: {top: derived_recompute}
- sql: select id from raw.customers where credit in (select amount from marts.stg)
  reaches: {id: rowset_filter}
- sql: select id from raw.customers c where exists (select * from marts.stg s where s.id = c.id)
  reaches: {}
- sql: select id, x from marts.stg, unnest(array[amount]) as u (x)
  reaches: {id: rowset_filter, x: derived_recompute}
- sql: select id, unnest(array[amount]) as x from marts.stg
  reaches: {id: rowset_filter, x: derived_recompute}
- sql: select id, cast(s as text) as whole from marts.stg s
  reaches: {whole: derived_recompute}
- sql: select string_agg(note, ',') as notes from (select * from marts.stg order by amount) s
  reaches: {notes: derived_recompute}
- sql: with recursive r (a, b, n) as (select amount, 0, 0 from marts.stg union all select a, a, n + 1 from r where n < 2) select b, n from r
  reaches: {b: renamed_passthrough}
