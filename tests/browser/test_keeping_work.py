"""Typed text is neither lost, nor saved over work that its author has not seen."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import access_faults, button, follow, press

TYPED = "select order_id -- typed with care\nfrom staging.orders\n"
SCRIPTS = pytest.mark.parametrize("scripts", [True, False])


@pytest.fixture(scope="module")
def change_set(demo):
    demo.push("kept", {"views/kept.yml": "name: marts.kept\nsql: kept.sql\n", "views/kept.sql": "select 1 as a\n"})
    made = demo.api("author", "/change-sets", {"environment": "prod", "branch": "kept"}).json()["id"]
    demo.settled(made)
    return made


def questions(page):
    """Says yes to each, and notes its kind."""
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    return asked


@SCRIPTS
def test_text_that_comes_back_with_the_back_button_meets_the_newer_commit(demo, visit, change_set, scripts):
    page = visit("author", change_set, "changes/", java_script_enabled=scripts)
    questions(page)
    follow(page, "Edit views/kept.sql")
    editor = page.get_by_label("views/kept.sql")
    editor.fill(typed := f"{TYPED}-- {scripts}\n" * 20)
    follow(page, "Change sets")
    theirs = demo.push("kept", {"views/kept.sql": f"select 2 as a -- a colleague's line, {scripts}\n"})
    assert demo.api("author", "/sync", {}).is_success
    page.go_back()
    expect(editor).to_have_value(typed)
    if scripts:
        page.reload()
    expect(editor).to_have_value(typed)
    expect(page.locator("#outdated")).to_be_visible()
    press(page, "Save")
    assert demo.git("rev-parse", "kept") == theirs
    expect(editor).to_have_value(typed)
    expect(page.locator("#conflict .removed")).to_contain_text("a colleague's line")
    expect(button(page, "Commit my text on top of it")).to_be_in_viewport(ratio=1)


def test_a_save_after_the_session_has_ended_goes_through_once_signed_in(demo, visit, change_set):
    page = visit("author", change_set, "edit/?path=views/kept.sql")
    page.get_by_label("views/kept.sql").fill(typed := f"\n{TYPED}-- </textarea> é\n")
    page.context.clear_cookies()
    press(page, "Save")
    expect(page.get_by_label("The file")).to_have_value(typed)
    assert access_faults(page) == []
    page.get_by_label("Username").fill("author")
    page.get_by_label("Password").fill(demo.users["author"]["password"])
    press(page, "Sign in")
    press(page, "Send it now")
    expect(page.get_by_label("views/kept.sql")).to_have_value(typed)
    assert demo.git("show", "kept:views/kept.sql") == typed.strip()
    follow(page, "Back to the changes")
    expect(page.locator(".draft")).to_have_count(0)


def test_one_form_never_costs_another_its_text(demo, visit, change_set):
    demo.settled(change_set)
    page = visit("reviewer", change_set, "changes/")
    asked, whole = questions(page), page.get_by_label("Comment on the whole change")
    line = page.get_by_role("link", name="Comment on line 1", exact=True).first
    whole.fill("Half a thought")
    line.click()
    page.get_by_label("Your comment on line 1").fill("On the line")
    press(page, "Add comment")
    expect(whole).to_have_value("Half a thought")
    follow(page, "Overview")
    press(page, "Sync")
    expect(whole).to_have_value("Half a thought")

    follow(page, "Changes")
    line.click()
    page.get_by_label("Your comment on line 1").fill("Another")
    press(page, "Comment")
    expect(whole).to_have_value("")
    expect(page.locator(".comment .typed")).to_have_text(["On the line", "Half a thought"])
    expect(page.locator(".draft")).to_contain_text("Another")
    assert access_faults(page) == []
    button(page, "Discard").click()
    page.reload()
    expect(page.locator(".draft")).to_have_count(0)
    assert asked == []


@pytest.mark.parametrize("ending", ["signed-out", "stopped"])
def test_a_page_that_can_no_longer_be_updated_says_so_and_keeps_its_text(visit, change_set, ending):
    page = visit("reviewer", change_set)
    asked, whole = questions(page), page.get_by_label("Comment on the whole change")
    whole.fill("Half a thought")
    if ending == "signed-out":
        page.context.clear_cookies(name="sessionid")
    # The demo's runs end too soon to be caught, so the page is given a poll.
    page.locator("#live").evaluate(
        """(live, url) => {
          live.insertAdjacentHTML("afterbegin", `<span hx-get="${url}" hx-trigger="every 50ms"></span>`);
          htmx.process(live);
        }""",
        page.url if ending == "signed-out" else "/change-sets/cs_gone/",
    )
    expect(page.locator(f"#{ending}")).to_be_visible()
    expect(page.locator("[hx-trigger]")).to_have_count(0)
    expect(page.locator("#offline")).to_be_hidden()
    expect(whole).to_have_value("Half a thought")
    assert asked == []


def test_an_update_that_finds_the_session_ended_does_not_break_off_signing_out(visit, change_set):
    page = visit("reviewer", change_set)
    page.context.clear_cookies(name="sessionid")
    held, loads = [], []
    page.route("**/sign-out/", lambda route: held.append(route))
    page.on("request", lambda request: request.is_navigation_request() and loads.append(request.method))
    # One script, since the browser runs no other while the form is on its way.
    with page.expect_request(lambda request: "second" in request.url or len(loads) > 1):
        page.evaluate(
            """() => {
              document.querySelector(".session form").requestSubmit();
              const poll = (query) => htmx.ajax("GET", `?${query}`, "#live");
              poll("first").then(() => setTimeout(poll, 100, "second"));
            }"""
        )
    assert loads == ["POST"]
    held[0].abort()


@SCRIPTS
def test_picking_a_branch_keeps_the_title_and_description(demo, visit, scripts):
    demo.push(branch := f"picked_{scripts}", {"notes.txt": branch})
    page = visit("author", java_script_enabled=scripts)
    asked = questions(page)
    follow(page, "New change set")
    page.get_by_label("Title").fill("My title")
    page.get_by_label("Description").fill("My reasons")
    (follow if scripts else press)(page, branch)
    for label, value in {"Branch": branch, "Title": "My title", "Description": "My reasons"}.items():
        expect(page.locator("#proposal").get_by_label(label)).to_have_value(value)
    assert asked == []
