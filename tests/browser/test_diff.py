"""Finding one's way in a long diff."""

from playwright.sync_api import expect

from tests.support.browser import press

LINES = [f"line {number}\n" for number in range(1, 301)]
# Whether a click on the middle of the element would reach it.
IS_IN_SIGHT = """element => {
  const box = element.getBoundingClientRect();
  return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
}"""


def top_of(element):
    return round(element.bounding_box()["y"])


def test_a_long_diff_keeps_its_place_and_suits_keys_and_fingers(demo, visit, propose):
    change_set = propose("long")
    changed = [line.upper() if 150 <= index < 200 else line for index, line in enumerate(LINES)]
    # Since revision 2 it is an edit, with no push to the branch that other tests are judged against.
    for lines in (LINES, changed):
        demo.push("long", {"docs/long.md": "".join(lines)})
        demo.api("author", "/change-sets", {"branch": "long", "environment": "prod"})
    demo.settled(change_set)
    page = visit("reviewer", change_set, "changes/?since=2")

    def line(number):
        return page.locator(f"a[aria-label='Comment on line {number}']")

    page.get_by_role("link", name="Skip this file’s lines").focus()
    for key in ("Tab", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    expect(line(148)).to_be_focused()
    for key in ("Tab", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_label("Comment on the whole change")).to_be_focused()

    for number in (160, 175):
        line(number).evaluate("element => element.scrollIntoView({block: 'center'})")
        before = top_of(line(number))
        line(number).click()
        expect(page.get_by_label(f"Your comment on line {number}")).to_be_focused()
        assert abs(top_of(line(number)) - before) <= 1
    page.keyboard.type("Why shout?")

    gap = page.get_by_text("96 unchanged lines")
    gap.evaluate("element => element.scrollIntoView({block: 'center'})")
    before = top_of(gap)
    gap.click()
    expect(line(205)).to_be_focused()
    assert abs(top_of(line(205)) - before) < 10
    expect(page.get_by_text("146 unchanged lines")).to_be_attached()
    press(page, "Add comment")
    page.get_by_placeholder("Write a reply").fill("No reason.")
    press(page, "Resolve")
    page.get_by_text("2 comments, resolved by reviewer").click()
    expect(page.locator(".comment .typed")).to_have_text(["Why shout?", "No reason."])
    press(page, "Reopen thread")

    page.set_viewport_size({"width": 390, "height": 800})
    size = line(160).bounding_box()
    assert size["width"] >= 44 and size["height"] >= 32

    page = visit("reviewer", change_set, "changes/?since=2", java_script_enabled=False)
    for link, number in ((line(190), 190), (page.get_by_text("96 unchanged lines"), 205)):
        with page.expect_navigation():
            link.click()
        assert line(number).evaluate(IS_IN_SIGHT)
    page.get_by_role("link", name="Skip this file’s lines").press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Comment on the whole change")).to_be_focused()
