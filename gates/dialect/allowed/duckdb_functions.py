"""What DuckDB adds to the portable functions. An entry replaces the portable one of its name and kind."""

FUNCTIONS = {
    "scalar": """
        add/0+ aggregate/2+ ago/1 array_aggr/2+ array_aggregate/2+ array_apply/2 array_cat/1+ array_concat/1+
        array_contains/2 array_cosine_distance/2 array_cosine_similarity/2 array_cross_product/2 array_distance/2
        array_distinct/1 array_dot_product/2 array_extract/2 array_filter/2 array_grade_up/1,2,3 array_has/2
        array_has_all/2 array_has_any/2 array_indexof/2 array_inner_product/2 array_intersect/2 array_length/1,2
        array_negative_dot_product/2 array_negative_inner_product/2 array_pop_back/1 array_pop_front/1
        array_push_back/2 array_push_front/2 array_reduce/2,3 array_resize/2,3 array_reverse/1 array_reverse_sort/1,2
        array_select/2 array_slice/3,4 array_sort/1,2,3 array_transform/2 array_unique/1 array_value/1+ array_where/2
        array_zip/1+ bar/3,4 base64/1 bin/1 binom/2 bit_position/2 bitstring/2 can_cast_implicitly/2 cast_to_type/2
        century/1 contains/2 current_date/0 current_localtime/0 current_localtimestamp/0 damerau_levenshtein/2
        date_add/2 date_diff/3 date_sub/3 datediff/3 datepart/2 datesub/3 datetrunc/2 day/1 dayname/1 dayofmonth/1
        dayofweek/1 dayofyear/1 days_in_month/1 decade/1 decode/1,2 divide/2 editdist3/2 element_at/2 encode/1
        ends_with/2 epoch/1 epoch_ms/1 epoch_ns/1 epoch_us/1 equi_width_bins/4 era/1 error/1 even/1 fdiv/2 filter/2
        flatten/1 fmod/2 format_bytes/1 formatreadabledecimalsize/1 formatreadablesize/1 from_base64/1 from_binary/1
        from_hex/1 from_json/2 from_json_strict/2 gamma/1 generate_series/1,2,3 get_current_time/0
        get_current_timestamp/0 grade_up/1,2,3 greatest_common_divisor/2 hamming/2 hash/1+ hex/1 hour/1 if/3 ifnull/2
        ilike_escape/3 instr/2 isinf/1 isnan/1 isodow/1 isoyear/1 jaccard/2 jaro_similarity/2,3
        jaro_winkler_similarity/2,3 json/1 json_array/0+ json_array_length/1,2 json_contains/2 json_deep_merge/2+
        json_exists/2 json_extract/2 json_extract_string/2 json_insert/3 json_keys/1,2 json_merge_patch/2+
        json_merge_patch_diff/2 json_normalize/1 json_object/0+ json_pretty/1 json_quote/1 json_remove/2
        json_replace/3 json_set/3 json_structure/1 json_transform/2 json_transform_strict/2 json_type/1,2 json_valid/1
        json_value/2 julian/1 last_day/1 lcase/1 least_common_multiple/2 left_grapheme/2 len/1 length_grapheme/1
        levenshtein/2 lgamma/1 like_escape/3 list_aggr/2+ list_aggregate/2+ list_any_value/1 list_append/2
        list_apply/2 list_approx_count_distinct/1 list_avg/1 list_bit_and/1 list_bit_or/1 list_bit_xor/1
        list_bool_and/1 list_bool_or/1 list_cat/1+ list_concat/1+ list_contains/2 list_cosine_distance/2
        list_cosine_similarity/2 list_count/1 list_distance/2 list_distinct/1 list_dot_product/2 list_element/2
        list_entropy/1 list_extract/2 list_filter/2 list_first/1 list_grade_up/1,2,3 list_has/2 list_has_all/2
        list_has_any/2 list_histogram/1 list_indexof/2 list_inner_product/2 list_intersect/2 list_kurtosis/1
        list_kurtosis_pop/1 list_last/1 list_mad/1 list_max/1 list_median/1 list_min/1 list_mode/1
        list_negative_dot_product/2 list_negative_inner_product/2 list_pack/0+ list_position/2 list_prepend/2
        list_product/1 list_reduce/2,3 list_resize/2,3 list_reverse/1 list_reverse_sort/1,2 list_select/2 list_sem/1
        list_skewness/1 list_slice/3,4 list_sort/1,2,3 list_stddev_pop/1 list_stddev_samp/1 list_string_agg/1
        list_sum/1 list_transform/2 list_unique/1 list_value/0+ list_var_pop/1 list_var_samp/1 list_where/2
        list_zip/1+ log2/1 make_date/1,3 make_timestamp/1,6 make_timestamp_ms/1 make_timestamp_ns/1
        make_timestamptz/1,6,7 map/0,2 map_concat/2+ map_contains/2 map_contains_entry/3 map_contains_value/2
        map_entries/1 map_extract/2 map_extract_value/2 map_from_entries/1 map_keys/1 map_values/1 md5_number/1
        md5_number_lower/1 md5_number_upper/1 microsecond/1 millennium/1 millisecond/1 minute/1 mismatches/2 month/1
        monthname/1 multiply/2 nanosecond/1 nextafter/2 nfc_normalize/1 normalized_interval/1 not_ilike_escape/3
        not_like_escape/3 ord/1 parse_dirname/1,2 parse_dirpath/1,2 parse_filename/1,2,3 parse_formatted_bytes/1
        parse_path/1,2 path_join/1+ pg_size_pretty/1 pg_typeof/1 prefix/2 printf/1+ quarter/1 range/1,2,3
        regexp_escape/1 regexp_extract/2,3,4 regexp_extract_all/2,3,4 regexp_full_match/2,3 regexp_matches/2,3
        right_grapheme/2 round_even/2 roundbankers/2 second/1 sha1/1 signbit/1 split/2 str_split/2 str_split_regex/2,3
        strftime/2 string_split/2 string_split_regex/2,3 strip_accents/1 strlen/1 strptime/2 struct_concat/1+
        struct_contains/2 struct_extract/2 struct_extract_at/2 struct_has/2 struct_indexof/2 struct_insert/2+
        struct_keys/1 struct_pack/0+ struct_position/2 struct_update/2+ struct_values/1 substring_grapheme/2,3
        subtract/1,2 suffix/2 switch/1,2,3 time_bucket/2,3 timezone/1,2 timezone_hour/1 timezone_minute/1 to_base/2,3
        to_base64/1 to_binary/1 to_centuries/1 to_days/1 to_decades/1 to_hours/1 to_microseconds/1 to_millennia/1
        to_milliseconds/1 to_minutes/1 to_months/1 to_quarters/1 to_seconds/1 to_weeks/1 to_years/1 today/0 try/1
        try_strptime/2 typeof/1 ucase/1 unbin/1 unhex/1 unicode/1 union_extract/2 union_tag/1 union_value/1
        url_decode/1 url_encode/1 uuid/0 uuid_extract_timestamp/1 uuid_extract_version/1 uuidv4/0 uuidv7/0 week/1
        weekday/1 weekofyear/1 xor/2 year/1 yearweek/1
    """,
    "aggregate": """
        any_value/1 approx_count_distinct/1 approx_quantile/2 approx_top_k/2 arbitrary/1 arg_max/2,3 arg_max_null/2
        arg_max_nulls_last/2,3 arg_min/2,3 arg_min_null/2 arg_min_nulls_last/2,3 argmax/2,3 argmin/2,3
        bitstring_agg/1,3 count/0,1 count_if/1 countif/1 entropy/1 favg/1 first/1 fsum/1 geomean/1 geometric_mean/1
        group_concat/1,2 histogram/1,2 histogram_exact/2 json_group_array/1 json_group_object/2 json_group_structure/1
        kahan_sum/1 kurtosis/1 kurtosis_pop/1 last/1 list/1 listagg/1,2 mad/1 max/1,2 max_by/2,3 mean/1 median/1
        min/1,2 min_by/2,3 mode/1 product/1 quantile/2 quantile_cont/2 quantile_disc/2 reservoir_quantile/1,2,3 sem/1
        skewness/1 string_agg/1,2 sumkahan/1 wavg/2 weighted_avg/2
    """,
    "window": "fill/1 rank_dense/0",
    "rows": "generate_series/1,2,3 generate_subscripts/1,2",
    "table": "generate_series/1,2,3 json_each/1,2 json_tree/1,2 range/1,2,3 repeat/2",
}
