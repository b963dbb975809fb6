"""Words that several dialects share."""

import string

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def fold(name: str) -> str:
    """The engines fold ASCII letters only."""
    return name.translate(_ASCII_LOWER)


# Values that are written like a column.
SESSION_VALUES = words("""
    current_catalog current_date current_role current_schema current_time current_timestamp current_user localtime
    localtimestamp session_user user
""")
# What some warehouse has in every query.
PSEUDO_COLUMNS = words("""
    sysdate systimestamp current_database all grouping__id _metadata _partitiontime _partitiondate _table_suffix
    _file_name
""")
INTERVAL_FIELDS = words("year month day hour minute second")
INTERVAL_UNITS = INTERVAL_FIELDS | words("""
    years months days hours minutes seconds week weeks quarter quarters decade decades century centuries millennium
    millennia millisecond milliseconds microsecond microseconds
""")
# Warehouses take a bare date part as an argument of many functions.
_BARE_DATE_PARTS = words("""
    century decade year isoyear quarter month week isoweek day date epoch dayofweek dayofyear dow doy hour minute second
    millisecond microsecond nanosecond yyyy yy yr qtr mm mon wk dd hh hr mi min sec
""")


def is_date_part(word: str) -> bool:
    return word.removesuffix("s") in _BARE_DATE_PARTS
