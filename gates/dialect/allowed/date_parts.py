"""The parts that EXTRACT, date_part and date_trunc take."""

from gates.dialect.syntax.keywords import words

_UNITS = words("""
    microsecond microseconds us usec usecs usecond useconds millisecond milliseconds ms msec msecs msecond mseconds
    second seconds s sec secs minute minutes m min mins hour hours h hr hrs day days d week weeks w month months mon
    mons quarter year years y yr yrs decade decades decs century centuries c cent millennium millennia millenniums mil
    mils
""")
_DERIVED = words("epoch dow isodow doy isoyear julian jd")
_ZONES = words("timezone timezone_hour timezone_minute")
_DUCKDB = words("dayofmonth weekofyear quarters dayofweek weekday dayofyear yearweek")

TO_EXTRACT = {
    "portable": _UNITS | _DERIVED | _ZONES,
    "duckdb": _UNITS | _DERIVED | _ZONES | _DUCKDB | {"era"},
    "postgres": _UNITS | _DERIVED | _ZONES | {"qtr"},
}
TO_TRUNCATE = {"portable": _UNITS, "duckdb": _UNITS | _DERIVED | _DUCKDB, "postgres": _UNITS | {"qtr"}}
# What other engines call them.
USUAL_NAMES = {
    **dict.fromkeys(("dayofweek", "weekday", "dw"), "dow"),
    **dict.fromkeys(("dayofmonth", "dd"), "day"),
    **dict.fromkeys(("weekofyear", "isoweek", "weekiso", "wk"), "week"),
    **dict.fromkeys(("quarters", "qtr", "qq", "q"), "quarter"),
    "dayofyear": "doy",
    "dayofweekiso": "isodow",
    "yyyy": "year",
    "mm": "month",
    "hh": "hour",
    "mi": "minute",
    "epoch_second": "epoch",
}
