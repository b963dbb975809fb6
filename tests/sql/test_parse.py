import pytest

from gates.sql.parse import MAX_BYTES, MAX_DEPTH, parse


def test_the_same_text_is_parsed_once():
    assert parse("select 1 as a", "portable") is parse("select 1 as a", "portable")


@pytest.mark.parametrize(
    ("text", "kind", "written"),
    [
        ("-- nothing", "empty", "-- nothing"),
        ("select 1; drop table t;", "several", "drop table t"),
        ("select 1; else drop table t", "several", "else drop table t"),
        ("delete from t", "not_a_query", "delete from t"),
        ("select 'é', 'open", "syntax", "'open"),
        ("select a from t group\nby a having ) b", "syntax", ")"),
        ("select " + "(" * (MAX_DEPTH + 1) + "1", "depth", "("),
        ("select 1\n--" + "é" * (MAX_BYTES // 2), "size", "select 1"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_has_its_place(text, kind, written):
    parsed = parse(text, "portable")
    assert parsed.tree is None
    assert [(fault.kind, text[fault.start : fault.end]) for fault in parsed.faults] == [(kind, written)]


def test_comments_do_not_direct_the_parser():
    plain = parse("select abs(a) from t", "portable").tree
    assert parse("select abs(a) /* sqlglot.anonymous */ from t; -- end", "portable").tree == plain


def test_an_unknown_adapter_is_parsed_as_general_sql():
    assert parse("select 1 as a", "no such, adapter").tree is not None
