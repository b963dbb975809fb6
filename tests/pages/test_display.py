import html
import re
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.views.display.diff import MAX_MATCHED_LINES, Gap, diff_rows, folded
from console.views.display.highlight import LINE_END, Span, lines_of
from console.views.display.lineage import draw
from console.views.display.looks import LOOKS, look_of
from console.views.display.reach_graph import MAX_NODES, reach_graph
from gates.report.gate import Gate, GateResult, Reason, State
from gates.report.impact import Change, Reached, Step

TEXT = st.lists(
    st.sampled_from(["select", " ", "'", '"', "a: ", "- ", "|", "/*", "*/", "--", "#", "<b>", "&", "\n", "\r\n", "é"])
).map("".join)


def shown(markup):
    return html.unescape(re.sub(r"</?span[^>]*>", "", markup))


def lines(text):
    return LINE_END.split(re.sub(r"(\r\n|\n)\Z", "", text)) if text else []


@given(TEXT, st.sampled_from(["a.sql", "a.yml", "a.txt"]))
def test_colouring_shows_the_files_own_text_and_no_markup(text, path):
    markup = [line.html([Span(1, 4, "fault")]) for line in lines_of(text, path)]
    assert [shown(each) for each in markup] == lines(text)
    assert "<b>" not in "".join(markup)


def test_characters_that_hide_or_reorder_text_are_spelled_out():
    assert shown(lines_of("select 1 -- \u202e x\u200b", "a.sql")[0].html()) == "select 1 -- U+202E xU+200B"


@given(TEXT, TEXT)
def test_a_diff_holds_both_sides_whole_and_in_order(old, new):
    rows = diff_rows(old, new, "a.sql")
    assert [(row.old, row.line.text) for row in rows if row.old] == list(enumerate(lines(old), 1))
    assert [(row.new, row.line.text) for row in rows if row.new] == list(enumerate(lines(new), 1))


def test_a_diff_too_long_to_match_is_still_whole():
    old, new = ("\n".join(f"{side}{n}" for n in range(MAX_MATCHED_LINES + 1)) for side in "ab")
    assert len(diff_rows(old, new, "a.txt")) == 2 * (MAX_MATCHED_LINES + 1)


def test_the_edited_word_is_marked():
    _, added = diff_rows("select a from t", "select b from t", "a.txt")
    assert added.html == 'select <span class="edited">b</span> from t'


def test_folding_keeps_changes_and_places_asked_for():
    old = [f"line {n}" for n in range(1, 101)]
    rows = folded(diff_rows("\n".join(old), "\n".join([*old[:9], "new", *old[10:]]), "a.txt"), {("new", 60)})
    assert [row.lines for row in rows if isinstance(row, Gap)] == [5, 41, 36]
    assert 60 in [row.new for row in rows if not isinstance(row, Gap)]


def test_each_state_has_its_own_word_and_icon_and_only_passed_is_green():
    results = [GateResult(Gate.DIALECT, state, "") for state in State if state != State.NOT_RUN]
    results += [GateResult(Gate.DIALECT, State.NOT_RUN, "", reason) for reason in Reason]
    looks = [look_of(result) for result in results]
    assert len({look.word for look in looks}) == len({look.icon for look in looks}) == len(results)
    assert [look.word for look in looks if look.tone == "good"] == ["Passed"]
    assert LOOKS["could_not_run"].tone != LOOKS["failed"].tone
    assert LOOKS["one_engine"].tone == "neutral"


def change_along(*paths):
    reach = tuple(
        Reached("model", path[-1], None, "derived_recompute", path=tuple(Step(name) for name in path)) for path in paths
    )
    return Change(paths[0][0], "c", "logic_changed", "meaning_changed", True, "", reach)


def fan(count):
    return change_along(*[("root", f"m{n}") for n in range(count)])


def chain(count):
    names = ["root", *(f"m{n}" for n in range(count))]
    return change_along(*[names[: end + 1] for end in range(1, len(names))])


def ladder(count):
    paths = [("root", f"a{n}") for n in range(count)]
    return change_along(*paths, *[(*path, f"b{n // 2}") for n, path in enumerate(paths)], ("root", "b0"))


@pytest.mark.parametrize(
    ("change", "objects"), [(fan(49), 50), (fan(50), 51), (chain(49), 50), (chain(300), 301), (ladder(200), 301)]
)
def test_a_picture_accounts_for_every_object_in_boxes_that_do_not_overlap(change, objects):
    picture = draw(reach_graph([change], ()))
    drawn = [box for box in picture.boxes if box.role != "fold"]
    assert len(drawn) + picture.folded == objects
    assert len(picture.boxes) <= MAX_NODES
    assert (picture.folded > 0) == (objects > MAX_NODES)
    for a, b in combinations(picture.boxes, 2):
        assert a.x + a.width < b.x or b.x + b.width < a.x or abs(a.y - b.y) > a.height


def test_folding_keeps_a_guarded_object_however_far_it_is():
    picture = draw(reach_graph([chain(300)], {"m299"}))
    assert [(box.label, box.role) for box in picture.boxes[-2:]] == [("+ 265 more", "fold"), ("m299", "guarded")]


def test_models_that_reach_each_other_are_drawn():
    picture = draw(reach_graph([change_along(("a", "b")), change_along(("b", "a"))], ()))
    assert [box.label for box in picture.boxes] == ["a", "b"]
