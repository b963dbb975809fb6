import gzip
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from gates.errors import PlainError
from gates.plane.sources.registry import source_for
from gates.plane.sources.settings import SourceSettings
from tests.support.sampling import read

COLUMNS = {"order_id": "integer", "name": "text", "amount": "decimal(12,2)", "day": "date"}
CLEAN = "order_id,name,amount,day\n1,Émile,1234.50,2024-03-04\n2,,-7.25,2024-12-31\n3,Köln,,\n"
EUROPEAN = "order_id;name;amount;day\n1;Émile;1.234,50;04.03.2024\n2;;-7,25;31.12.2024\n3;Köln;;\n"
ROWS = {
    "order_id": [1, 2, 3],
    "name": ["Émile", None, "Köln"],
    "amount": [Decimal("1234.50"), Decimal("-7.25"), None],
    "day": [date(2024, 3, 4), date(2024, 12, 31), None],
}


def spelled(*pairs, text=CLEAN):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        text = text.replace(old, new)
    return text


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "windows-1252": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": spelled("\n", "\r"),
    "semicolons and decimal commas": EUROPEAN,
    "pipes": spelled(",", "|"),
    "excel's hint": f"sep=;\n{EUROPEAN}",
    "header in words": spelled("order_id,name,amount,day", "Order ID , NAME,Amount,Day"),
    "header in camel case": spelled("order_id", "OrderID"),
    "title": f"Orders, by day\n\nExported:,2025-01-01\n{CLEAN}",
    "padded title": f"Orders;;;\n;;;\n{EUROPEAN}",
    "blank rows": spelled("\n2", "\n\n   \n,,,\n2") + "\n,,,\n",
    "joined files": spelled("\n3", "\norder_id,name,amount,day\n3"),
    "trailing delimiter": spelled("\n", ",\n"),
    "spaces after delimiters": spelled(",", ", "),
    "everything quoted": "".join('"' + '","'.join(line.split(",")) + '"\n' for line in CLEAN.splitlines()),
    "thousands": spelled("1234.50", '"1,234.50"'),
    "currency and brackets": spelled("1234.50", "$1 234.5", "-7.25", "($7.25)"),
    "trailing minus": spelled("-7.25", "7.25-"),
    "exponent": spelled("1234.50", "1.2345E+3"),
    "whole numbers from pandas": spelled("\n1,", "\n1.0,"),
    "NULL spelled out": spelled("2,,", "2,NULL,", "Köln,,", "Köln,NULL,NULL"),
    "day first, proven": spelled("2024-03-04", "04/03/2024", "2024-12-31", "31/12/2024"),
    "month first, proven": spelled("2024-03-04", "3/4/2024", "2024-12-31", "12/31/2024 12:00 AM"),
    "month names": spelled("2024-03-04", "4. März 2024", "2024-12-31", '"Dec 31, 2024"'),
    "year first": spelled("2024-03-04", "2024/3/4", "2024-12-31", "20241231"),
}


def read_csv(folder, content, columns=COLUMNS, **settings):
    (folder / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(folder, columns, {"raw": {"files": ".", "csv": settings}})


def inferred(folder):
    return {column.name: column.type for column in source_for("raw", SourceSettings(files="."), folder).columns("t")}


@pytest.mark.parametrize("case", SAME_AS_CLEAN)
def test_a_file_as_people_save_it_gives_the_clean_files_rows(tmp_path, case):
    assert read_csv(tmp_path, SAME_AS_CLEAN[case]) == ROWS
    assert list(read(tmp_path, None).values())[:2] == [ROWS["order_id"], ROWS["name"]]


AMBIGUOUS = {
    "order of day and month": (
        "a\n03/04/2025\n",
        "date",
        "column a at line 2 of t.csv: set `csv: {dates: day-first}`",
        {"dates": "month-first"},
        [date(2025, 3, 4)],
    ),
    "short year": ("a\n31/12/24\n", "date", "date_format", {"date_format": "%d/%m/%y"}, [date(2024, 12, 31)]),
    "serial": ("a\n45355.5\n", "timestamp", "dates: excel", {"dates": "excel"}, [datetime(2024, 3, 4, 12)]),
    "point": ("a;b\n1.234;x\n", "double", "decimal: comma", {"decimal": "comma"}, [1234]),
    "comma": ('a,b\n"1,234",x\n', "double", "decimal: comma", {"decimal": "comma"}, [1.234]),
    "cyrillic": ("a\nПривет\n".encode("cp1251"), "text", "encoding", {"encoding": "cp1251"}, ["Привет"]),
    "polish": ("a\nWałbrzych\n".encode("cp1250"), "text", "encoding", {"encoding": "cp1250"}, ["Wałbrzych"]),
    "japanese": ("a\n東京都\n".encode("shift_jis"), "text", "encoding", {"encoding": "shift_jis"}, ["東京都"]),
    "totals": ("a,b\nx,1\nTotal,1\n", "text", "footer_rows: 1", {"footer_rows": 1}, ["x"]),
    "units": ("a,b\nkg,\n1,x\n2,y\n", "integer", "skip_after_header", {"skip_after_header": 1}, [1, 2]),
    "short row": ("b,a\n1,x\n2\n", "text", "line 3 of t.csv", {"short_rows": True}, ["x", None]),
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_an_ambiguous_file_names_the_setting_that_settles_it(tmp_path, case):
    content, kind, said, settings, values = AMBIGUOUS[case]
    with pytest.raises(PlainError) as raised:
        read_csv(tmp_path, content, {"a": kind})
    assert said in str(raised.value)
    assert read_csv(tmp_path, content, {"a": kind}, **settings) == {"a": values}


def test_a_word_that_is_null_among_numbers_is_not_guessed_among_text(tmp_path):
    content, columns = "n,country\nNA,NA\n", {"n": "integer", "country": "text"}
    assert read_csv(tmp_path, "n,country\n,NA\n", columns) == {"n": [None], "country": ["NA"]}
    with pytest.raises(PlainError, match="nulls"):
        read_csv(tmp_path, content, columns)
    assert read_csv(tmp_path, content, columns, nulls=["NA"]) == {"n": [None], "country": [None]}


def test_one_column_settles_another_and_one_table_can_have_its_own_setting(tmp_path):
    columns = {"a": "date", "b": "date"}
    assert read_csv(tmp_path, "a,b\n03/04/2025,12/31/2025\n", columns)["a"] == [date(2025, 3, 4)]
    (tmp_path / "t.csv").write_text("a,b\n03/04/2025,\n")
    source = {"files": ".", "csv": {"dates": "month-first"}, "csv_tables": {"t": {"dates": "day-first"}}}
    assert read(tmp_path, columns, {"raw": source})["a"] == [date(2025, 4, 3)]


def test_a_convention_that_shows_late_in_the_file_holds_for_all_of_it(tmp_path):
    content = "a\tb\n" + "1.234\t03/04/2025\n" * 3 + "2,5\t12/31/2025\n"
    assert read_csv(tmp_path, content, {"a": "double", "b": "date"}) == {
        "a": [1234, 1234, 1234, 2.5],
        "b": [date(2025, 3, 4)] * 3 + [date(2025, 12, 31)],
    }


def test_text_is_kept_to_the_letter(tmp_path):
    content = 'n,a\n1,""\n2,\n3," x "\n4,"a,"""",b"\n5,"two\n"""",lines"\n6,5" disk\n7,""\n8,007\n'
    expected = ["", None, " x ", 'a,"",b', 'two\n"",lines', '5" disk', "", "007"]
    assert read_csv(tmp_path, content, {"a": "text"}) == {"a": expected}


@pytest.mark.parametrize(
    ("kind", "cell", "value"),
    [
        ("timestamptz", "2024-03-04T10:00:00+0530", datetime(2024, 3, 4, 4, 30, tzinfo=UTC)),
        ("timestamptz", "2024-03-04 10:00", datetime(2024, 3, 4, 10, tzinfo=UTC)),
        ("timestamp", "2024-03-04T10:00:00.25Z", datetime(2024, 3, 4, 10, 0, 0, 250000)),
        ("timestamp", "13 Mar 2024 1:05 PM", datetime(2024, 3, 13, 13, 5)),
        ("time", "12:30 am", time(0, 30)),
        ("boolean", "Yes", True),
        ("bigint", "9007199254740993", 9007199254740993),
        ("integer", '"1,234"', 1234),
        ("double", "1.234", 1.234),
        ("double", "-inf", float("-inf")),
        ("numeric", "12345678901234567890.125", Decimal("12345678901234567890.125")),
        ("integer[]", '"[1, 2]"', [1, 2]),
    ],
)
def test_spellings_of_a_value(tmp_path, kind, cell, value):
    assert read_csv(tmp_path, f"n,a\n1,{cell}\n", {"a": kind}) == {"a": [value]}


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("integer", "canary"),
        ("integer", "17.5"),
        ("integer", "17.234"),
        ("integer", "0x17"),
        ("integer", "3000000000"),
        ("bigint", "1.23457E+17"),
        ("decimal(4,2)", "17.005"),
        ("decimal(4,2)", "170"),
        ("double", "17%"),
        ("double", "17e999"),
        ("date", "2024-02-30"),
        ("date", "2024-01-17 10:00"),
        ("timestamp", "2024-01-17 10:00:00+02"),
        ("timestamp", "2024-01-17 10:00:00.1234567"),
        ("boolean", "17"),
        ("varchar(3)", "canary"),
        ("uuid", "canary"),
        ("json", "{canary"),
        ("integer[]", "[17.5]"),
    ],
)
def test_a_value_that_would_change_is_refused_by_place_and_never_shown(tmp_path, kind, cell):
    with pytest.raises(PlainError) as raised:
        read_csv(tmp_path, f'Title\n\nn,a\n"1\n1",\n\n2,{cell}\n', {"a": kind})
    assert str(raised.value) == f"raw.t has a value in column a that does not fit its type, {kind}, at line 7 of t.csv."


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('a,b\n1,"canary\n2,x\n', "quote that is not closed, or not doubled, at line 2"),
        ("a,b\n1,x\n2,canary,3\n", "more cells than its header at line 3"),
        ("canary,1\nx,2\n", "declares the column a, which its data does not have"),
        ("a,A ,b,b\n1,2,3,4\n", "several columns called b"),
        ("", "is empty"),
        (b"PK\x03\x04canary", "workbook"),
        ("a,b\né,".encode() + "é\n".encode("cp1252"), "encoding"),
    ],
)
def test_a_broken_file_is_named_without_its_content(tmp_path, content, said):
    with pytest.raises(PlainError, match=said) as raised:
        read_csv(tmp_path, content, {"a": "text", "b": "text"})
    assert "canary" not in str(raised.value)


def test_a_folder_of_files_may_differ_in_order_and_compression(tmp_path):
    (tmp_path / "T/year=2024").mkdir(parents=True)
    (tmp_path / "T/year=2025").mkdir()
    (tmp_path / "T/year=2024/one.CSV").write_text("a,b\n1,x\n")
    (tmp_path / "T/year=2025/two.csv.gz").write_bytes(gzip.compress(b"b;a\ny;2\n"))
    (tmp_path / "T/_SUCCESS").write_text("")
    assert read(tmp_path, {"a": "integer", "year": "integer"}) == {"a": [1, 2], "year": [2024, 2025]}
    with pytest.raises(PlainError, match=r"column b .* line 2 of T/year=…/one\.CSV"):
        read(tmp_path, {"b": "integer"})


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (",a,b\n0,x,1\n", ["column_1", "a", "b"]),
        ("Exported:,2025-01-01\na,b\nx,1\n", ["a", "b"]),
        ("a\n1,5\n2,5\n", ["a"]),
    ],
)
def test_the_header_is_found_with_no_catalog_to_go_by(tmp_path, content, names):
    (tmp_path / "t.csv").write_text(content)
    assert list(inferred(tmp_path)) == names


def test_types_are_inferred_without_losing_anything(tmp_path):
    (tmp_path / "t.csv").write_text(
        "Order ID,Zip,Big,Price (€),Ratio,Paid?,Day,At,Empty,2024 %,Order ID,\n"
        "1,01234,3000000000,1.5,0.123456789,yes,2024-01-02,2024-01-02T03:04:05Z,,1,x,\n"
        "2,98765,1,2.25,1e-3,no,,2024-01-02 03:04:05,,n/a,y,\n"
    )
    assert inferred(tmp_path) == {
        "order_id": "integer",
        "zip": "text",
        "big": "bigint",
        "price": "decimal(18,2)",
        "ratio": "double",
        "paid": "boolean",
        "day": "date",
        "at": "timestamptz",
        "empty": "text",
        "_2024_percent": "integer",
        "order_id_2": "text",
    }
    assert read(tmp_path, inferred(tmp_path))["order_id_2"] == ["x", "y"]
