import re

from playwright.sync_api import expect

from tests.support.browser import access_faults, button, follow, press, submit_until

PASSED = "passed."
MARKUP = "<img/src/onerror=alert(1)>"


def test_an_author_mends_a_finding_in_the_editor_and_a_conflict_loses_nothing(demo, visit, propose):
    page = visit("author", propose("edited", "select\n  statos\nfrom staging.orders\n"), "changes/")
    follow(page, "Edit views/edited.sql")
    editor = page.get_by_label("views/edited.sql")
    page.get_by_role("link", name="Line 2, column 3").click()
    for _ in "statos":
        page.keyboard.press("Delete")
    page.keyboard.type("status")
    press(page, "Save")
    expect(page.locator("#verdict")).to_contain_text(PASSED)
    expect(page.locator(".finding")).to_have_count(0)
    assert demo.git("show", "edited:views/edited.sql") == "select\n  status\nfrom staging.orders"

    newer = demo.push("edited", {"views/edited.sql": "select channel from staging.orders\n"})
    editor.fill(typed := "\nselect order_id -- </textarea> é\nfrom staging.orders\n")
    for name in ("Save", "Compare again"):
        press(page, name)
        expect(page.get_by_role("alert")).to_contain_text("newer commit")
        expect(editor).to_have_value(typed)
        assert demo.git("rev-parse", "edited") == newer
    expect(page.locator("#conflict .removed")).to_contain_text("select channel")
    assert access_faults(page) == []
    press(page, "Commit my text on top of it")
    assert demo.git("rev-parse", "edited^") == newer
    assert demo.git("show", "edited:views/edited.sql") == typed.strip()


def test_a_reviewer_comments_requests_changes_and_reads_what_changed_since(demo, visit, propose):
    author = visit("author", change_set := propose("discussed"))
    submit_until(author, PASSED)
    page = visit("reviewer", change_set, "changes/")
    sql = page.get_by_role("region", name="views/discussed.sql")
    sql.get_by_role("link", name="Comment on line 1").click()
    page.get_by_label("Your comment on line 1").fill("Why not the raw table?")
    sql.get_by_role("link", name="Comment on line 2").click()
    expect(page.get_by_label("Your comment on line 2")).to_have_value("Why not the raw table?")
    assert access_faults(page) == []
    press(page, "Add comment")
    page.get_by_label("Comment on the whole change").fill("Add the channel.")
    press(page, "Request changes")
    expect(page.locator("#state")).to_have_text("Draft")

    demo.push("discussed", {"views/discussed.sql": "select order_id, status,\n  channel\nfrom staging.orders\n"})
    author.reload()
    expect(author.locator("#timeline")).to_contain_text("reviewer requested changes to revision 1")
    expect(author.locator("#timeline")).to_contain_text("Add the channel.")
    submit_until(author, PASSED)
    page.reload()
    expect(page.locator("tr:has(+ tr .comment)")).to_contain_text("from staging.orders")
    follow(page, "Changes since my last review")
    expect(page.locator(".file")).to_have_count(1)
    expect(page.locator("tr.added .text")).to_have_text(["select order_id, status,", "channel"])
    follow(page, "Overview")
    assert access_faults(page) == []


def tab_to(page, target):
    for _ in range(80):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"Tab never reaches {target}")


def enter_on(page, target):
    tab_to(page, target)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_a_review_by_keyboard_alone(demo, visitors, propose):
    change_set = propose("by_keyboard", title="Typed all the way")
    assert demo.api("author", f"/change-sets/{change_set}/submit", {}).is_success
    page = visitors.open(demo.url)
    page.goto("/?view=waiting")
    expect(page.get_by_label("Username")).to_be_focused()
    page.keyboard.type("reviewer")
    page.keyboard.press("Tab")
    page.keyboard.type(demo.users["reviewer"]["password"])
    enter_on(page, button(page, "Sign in"))
    enter_on(page, page.get_by_role("link", name="Typed all the way"))
    enter_on(page, page.locator("#tab-gates"))
    tab_to(page, page.locator("#gate-dry_run-row"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("group", name="Models run")).to_contain_text("marts.by_keyboard")

    enter_on(page, page.locator("#tab-changes"))
    tab_to(page, line := page.get_by_role("link", name="Comment on line 2").first)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Your comment on line 2")).to_be_focused()
    tab_to(page, page.get_by_role("link", name="Cancel"))
    page.keyboard.press("Enter")
    expect(line).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_label("Your comment on line 2")).to_be_focused()
    page.keyboard.type("The right table.")
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
    expect(page.locator(".comment")).to_contain_text("The right table.")
    enter_on(page, button(page, "Approve"))
    expect(page.locator("#state")).to_have_text("Approved")


def test_a_review_without_javascript(visit, propose):
    change_set = propose("no_script")
    submit_until(visit("author", change_set, java_script_enabled=False), PASSED)
    page = visit("reviewer", change_set, "changes/", java_script_enabled=False)
    follow(page, "Comment on line 1")
    page.get_by_label("Your comment on line 1").fill("Fine.")
    press(page, "Add comment")
    press(page, "Approve")
    expect(page.locator(".comment")).to_contain_text("Fine.")
    expect(page.locator("#state")).to_have_text("Approved")


def test_markup_stays_text(demo, visit):
    sql = f'select nothing_here as "{MARKUP}" -- {MARKUP}\nfrom staging.orders'
    files = {"views/m.yml": f"name: marts.m\nsql: '<b>m.sql'\nmeta: {{owner: '{MARKUP}'}}\n", "views/<b>m.sql": sql}
    demo.push(MARKUP, files, message=MARKUP)
    page = visit("author")
    follow(page, "New change set")
    follow(page, MARKUP)
    page.get_by_label("Description").fill(MARKUP)
    press(page, "Propose")
    expect(page.locator("#verdict")).to_contain_text("Catalog gate failed")
    page.get_by_label("Comment on the whole change").fill(MARKUP)
    press(page, "Comment")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator(".comment .typed")).to_have_text(MARKUP)
    for link in ("Overview", "Gates", "Impact", "Changes", "Edit views", "Change sets"):
        follow(page, re.compile(f"^{link}"))
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main img, main code b")).to_have_count(0)
