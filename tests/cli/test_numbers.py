"""The lead of the terminal and of Markdown: what happens to the numbers."""

from dataclasses import replace

import pytest
from click import unstyle
from markdown_it import MarkdownIt

from console.render import movement
from console.render.formats import render
from gates.report.evidence import BeforeAfter, ColumnMoves, ReaderRun, TestRun
from gates.report.finding import Finding
from gates.report.impact import Change, Reached, Step
from gates.report.ruling import Hit
from tests.cli.test_render import MARKUP
from tests.support.numbers import report_of

both_forms = pytest.mark.parametrize("output", ["text", "markdown"])


def keyed(model="m", before=1000, changed=0, added=0, removed=0, repeated=0, **columns):
    rows = (before, before + added - removed, changed + removed, changed + added)
    return BeforeAfter(model, *rows, tuple(columns), None, True, ("id",), added, removed, changed, repeated, columns)


def shown(report, output):
    return unstyle(render(report, output)).replace("\\", "")


@pytest.mark.parametrize(
    ("counts", "said"),
    [
        (keyed(changed=20, a=ColumnMoves(20, up=20)), "20 of 1,000 rows go up in a."),
        (keyed(changed=1, a=ColumnMoves(1, down=1)), "1 of 1,000 rows goes down in a."),
        (keyed(changed=2, a=ColumnMoves(2, to_null=2)), "2 of 1,000 rows become NULL in a."),
        (keyed(changed=2, a=ColumnMoves(2, from_null=2)), "2 of 1,000 rows are no longer NULL in a."),
        (keyed(changed=3, a=ColumnMoves(3, up=2, down=1)), "3 of 1,000 rows change in a."),
        (keyed(changed=3, a=ColumnMoves(1, up=1), b=ColumnMoves(3, up=3)), "3 of 1,000 rows change in b and a."),
        (keyed(added=5, repeated=1), "5 rows are added (1,000 → 1,005); 1 value of the key id repeats."),
        (keyed(added=1, removed=1), "1 of 1,000 rows is removed; 1 row is added."),
        (keyed(before=0, added=2), "2 rows are added (0 → 2)."),
        (keyed(removed=1000), "1,000 of 1,000 rows are removed (1,000 → 0)."),
        (BeforeAfter("m", 9, 9, 4, 4, ("a",)), "4 of 9 rows are replaced, with other values in a."),
        (BeforeAfter("m", 9, 7, 4, 2, ("a",)), "2 of 9 rows are replaced; 2 of 9 rows are removed (9 → 7)."),
        (BeforeAfter("m", 9, 9), "9 rows before and 9 after. Their values could not be compared."),
        (BeforeAfter("m", rows_after=9, error_class="time_limit"), "the old version gave no result (time limit)."),
    ],
)
@both_forms
def test_each_way_of_moving_has_its_sentence(counts, said, output):
    text = shown(report_of(counts), output)
    assert said in text
    assert "nothing moves" not in text


@both_forms
def test_the_edit_leads_then_failures_and_what_stays_is_folded(output):
    report = report_of(
        replace(keyed("moved", removed=1), whole=False),
        keyed("m", added=1),
        keyed("same"),
        BeforeAfter("sampled", 5, 5, 0, 0),
        *(BeforeAfter(name, whole=True, rows_added=0, rows_removed=0, rows_changed=0) for name in ("far", "further")),
        readers=(ReaderRun("broken", "failed", error_class="conversion"), ReaderRun("behind", "not_run")),
        tests=(TestRun("m: unique id", "m", "dropped", 3, True), TestRun("m: not_null a", "m", "failed", 1)),
        notes=(Finding("m.sql", 1, 1, "repeats-rows", "", "A join now repeats rows.", model="m"),),
        hidden_readers=2,
        whole=True,
    )
    lead = shown(report, output).partition("Dialect")[0]
    order = [
        "drops the test unique id of m, which would now fail on 3 rows of all the data.",
        "1 row is added",
        "The test not_null a fails on 1 row of the sample.",
        "A join now repeats rows.",
        "It ran before, and now fails on all the data (conversion).",
        "1 of 1,000 rows is removed",
        "On all the data, nothing moves in same.",
        "On the sample, nothing moves in sampled. Rows outside the sample may still move.",
        "the inputs of far and further come out as before.",
        "no counts for behind",
        "2 readers that you may not see",
    ]
    assert sorted(order, key=lead.index) == order
    assert "the sample" in next(line for line in lead.splitlines() if "moved" in line and "Rows" not in line)


@both_forms
def test_a_change_to_the_rows_is_said_once(output):
    reach = (Reached("model", "r", None, "rowset_filter"),)
    same = [Change("m", name, "logic_changed", "meaning_changed", True, "a filter", reach, rows=True) for name in "abc"]
    changes = (replace(same[0], column="d", summary="a filter; d is doubled"), *same)
    hits = tuple(Hit("guard", "warn", "m", name, ("r",), paths=((Step("m", name), Step("r")),)) for name in "abc")
    text = shown(report_of(changes=changes, hits=hits), output)
    assert "the rows (3 columns): not proven the same, a filter" in text
    assert "d: not proven the same, d is doubled" in text
    assert [text.count(said) for said in ("a filter", "rule guard", "m → r")] == [1, 1, 1]


def test_names_stay_text():
    counts = replace(keyed(MARKUP, changed=2, repeated=1, **{MARKUP: ColumnMoves(2, 1, 1)}), key=(MARKUP,))
    tests = tuple(TestRun(MARKUP, MARKUP, outcome, 1) for outcome in ("failed", "dropped"))
    report = report_of(counts, keyed(MARKUP + "2"), tests=tests, readers=(ReaderRun(MARKUP, "failed"),))
    assert unstyle(render(report, "text")).replace("\n", "").isprintable()
    assert "\x1b[31m\u202e" not in render(report, "text")
    html = MarkdownIt("commonmark").enable("table").render(render(report, "markdown"))
    assert [tag for tag in ("<img", "<a ", "<em>", "<strong>b", "<h1") if tag in html] == []
    assert "<td>all the data</td>" in html


def test_what_is_cut_short_says_so():
    wide = keyed(changed=1, **{f"c{number}": ColumnMoves(1) for number in range(9)})
    text = shown(report_of(wide, *(keyed(f"r{number}", added=1) for number in range(44))), "text")
    assert "and 3 more columns" in text
    assert "and 5 more (see -o json)" in text


@pytest.mark.parametrize(
    ("removed", "gauge"), [(1, "█░░░░░░░░░<1%"), (999, "█████████░>99%"), (1000, "█" * 10 + "100%")]
)
def test_a_bar_is_never_rounded_to_none_or_all(removed, gauge):
    bar = movement.whole_bar(keyed(removed=removed))
    assert movement.blocks(bar) + movement.share(bar) == gauge


def test_with_no_counts_there_is_no_lead():
    assert shown(report_of(), "text").startswith("✓ Dialect")
