"""The functions that DuckDB and PostgreSQL both have, with the numbers of arguments that both take."""

FUNCTIONS = {
    "scalar": """
        abs/1 acos/1 acosh/1 age/1,2 array_append/2 array_cat/2 array_length/2 array_position/2 array_prepend/2
        array_to_json/1 array_to_string/2 ascii/1 asin/1 asinh/1 atan/1 atan2/2 atanh/1 bit_count/1 bit_length/1
        cardinality/1 cbrt/1 ceil/1 ceiling/1 char_length/1 character_length/1 chr/1 coalesce/1+ concat/1+
        concat_ws/2+ cos/1 cosh/1 cot/1 date/1 date_part/2 date_trunc/2 degrees/1 exp/1 factorial/1 floor/1 format/1+
        gcd/2 gen_random_uuid/0 get_bit/2 greatest/1+ isfinite/1 json_array_length/1 json_extract_path/2
        json_extract_path_text/2 json_strip_nulls/1 lcm/2 least/1+ left/2 length/1 ln/1 log/1,2 log10/1 lower/1 lpad/3
        ltrim/1,2 make_date/3 make_time/3 make_timestamp/6 make_timestamptz/6,7 md5/1 mod/2 now/0 nullif/2
        octet_length/1 pi/0 pow/2 power/2 radians/1 random/0 regexp_replace/3,4 regexp_split_to_array/2,3 repeat/2
        replace/3 reverse/1 right/2 round/1,2 row/0+ row_to_json/1 rpad/3 rtrim/1,2 set_bit/3 sha256/1 sign/1 sin/1
        sinh/1 split_part/3 sqrt/1 starts_with/2 string_to_array/2 strpos/2 substr/2,3 substring/2,3 tan/1 tanh/1
        timezone/2 to_hex/1 to_json/1 to_timestamp/1 transaction_timestamp/0 translate/3 trim/1,2 trunc/1,2 upper/1
    """,
    "aggregate": """
        array_agg/1 avg/1 bit_and/1 bit_or/1 bit_xor/1 bool_and/1 bool_or/1 corr/2 count/1 covar_pop/2 covar_samp/2
        max/1 min/1 regr_avgx/2 regr_avgy/2 regr_count/2 regr_intercept/2 regr_r2/2 regr_slope/2 regr_sxx/2 regr_sxy/2
        regr_syy/2 stddev/1 stddev_pop/1 stddev_samp/1 string_agg/2 sum/1 var_pop/1 var_samp/1 variance/1
    """,
    "ordered": "mode/0 percentile_cont/1 percentile_disc/1",
    "window": """
        cume_dist/0 dense_rank/0 first_value/1 lag/1,2,3 last_value/1 lead/1,2,3 nth_value/2 ntile/1 percent_rank/0
        rank/0 row_number/0
    """,
    "rows": "generate_series/2,3 generate_subscripts/2 regexp_matches/2,3 regexp_split_to_table/2 unnest/1",
    "table": "generate_series/2,3 json_each/1 unnest/1",
}
