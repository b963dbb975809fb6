"""What PostgreSQL 15 adds to the portable functions. An entry replaces the portable one of its name and kind."""

FUNCTIONS = {
    "scalar": """
        acosd/1 array_dims/1 array_fill/2,3 array_lower/2 array_ndims/1 array_position/2,3 array_positions/2
        array_remove/2 array_replace/3 array_to_json/1,2 array_to_string/2,3 array_to_tsvector/1 array_upper/2 asind/1
        atan2d/2 atand/1 bool/1 broadcast/1 btrim/1,2 clock_timestamp/0 convert_from/2 convert_to/2 cosd/1 cotd/1
        date_bin/3 date_trunc/2,3 daterange/1,2,3 decode/2 div/2 encode/2 family/1 float4/1 float8/1 get_byte/2 host/1
        hostmask/1 initcap/1 int2/1 int4/1 int4range/1,2,3 int8/1 int8range/1,2,3 isempty/1 json_build_array/0+
        json_build_object/0+ json_extract_path/2+ json_extract_path_text/2+ json_object/2 json_typeof/1
        jsonb_array_length/1 jsonb_build_array/0+ jsonb_build_object/0+ jsonb_exists/2 jsonb_extract_path/2+
        jsonb_extract_path_text/2+ jsonb_insert/3,4 jsonb_object/1,2 jsonb_path_exists/2,3,4 jsonb_path_match/2,3,4
        jsonb_path_query_array/2,3,4 jsonb_path_query_first/2,3,4 jsonb_pretty/1 jsonb_set/3,4 jsonb_set_lax/3,4,5
        jsonb_strip_nulls/1 jsonb_typeof/1 justify_days/1 justify_hours/1 justify_interval/1 length/1,2 lower_inc/1
        lower_inf/1 lpad/2,3 make_interval/0,1,2,3,4,5,6,7 masklen/1 min_scale/1 netmask/1 network/1 normalize/1,2
        num_nonnulls/1+ num_nulls/1+ numrange/1,2,3 parse_ident/1,2 pg_size_pretty/1 pg_typeof/1 phraseto_tsquery/1,2
        plainto_tsquery/1,2 quote_ident/1 quote_literal/1 quote_nullable/1 range_merge/2 regexp_count/2,3,4
        regexp_instr/2,3,4,5,6,7 regexp_like/2,3 regexp_match/2,3 regexp_replace/3,4,5,6 regexp_substr/2,3,4,5,6
        row_to_json/1,2 rpad/2,3 scale/1 set_byte/3 set_masklen/2 sha224/1 sha384/1 sha512/1 sind/1
        statement_timestamp/0 string_to_array/2,3 strip/1 tand/1 text/1 timeofday/0 to_char/2 to_date/2 to_jsonb/1
        to_number/2 to_timestamp/1,2 to_tsquery/1,2 to_tsvector/1,2 trim_array/2 trim_scale/1 ts_headline/2,3,4
        ts_rank/2,3,4 ts_rank_cd/2,3,4 tsrange/1,2,3 tstzrange/1,2,3 tsvector_to_array/1 unistr/1 upper_inc/1
        upper_inf/1 websearch_to_tsquery/1,2 width_bucket/2,4
    """,
    "aggregate": """
        every/1 json_agg/1 json_object_agg/2 jsonb_agg/1 jsonb_object_agg/2 range_agg/1 range_intersect_agg/1
    """,
    "ordered": "cume_dist/1 dense_rank/1 percent_rank/1 rank/1",
    "rows": """
        generate_subscripts/2,3 json_array_elements/1 json_array_elements_text/1 json_each/1 json_each_text/1
        json_object_keys/1 jsonb_array_elements/1 jsonb_array_elements_text/1 jsonb_each/1 jsonb_each_text/1
        jsonb_object_keys/1 jsonb_path_query/2,3,4 regexp_split_to_table/2,3 string_to_table/2,3
    """,
    "record": "json_to_record/1 json_to_recordset/1 jsonb_to_record/1 jsonb_to_recordset/1",
    "table": "unnest/1+",
}
