"""What other engines call the parts that EXTRACT, date_part and date_trunc take."""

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
