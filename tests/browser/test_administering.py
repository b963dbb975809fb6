from playwright.sync_api import expect

from tests.support.browser import access_faults, follow, press

PROD = "/admin/environments/prod/"
HOURS = "Hours until a Metabase snapshot is stale"


def test_a_reload_makes_no_second_secret_and_shows_none(visit):
    page = visit("admin")
    page.goto("/account/tokens/")
    page.get_by_label("Name", exact=True).fill("reloaded")
    press(page, "Make the token")
    expect(page.locator("#secret")).to_contain_text("rl_")
    page.reload()
    assert (page.get_by_role("rowheader", name="reloaded").count(), page.locator("#secret").count()) == (1, 0)

    page.goto(PROD)
    press(page, "Make a new secret")
    expect(page.locator("#secret")).to_be_visible()
    page.reload()
    follow(page, "Audit log")
    assert page.get_by_text("environment.webhook_secret_rotated").count() == 1
    page.go_back()
    assert page.locator("#secret").count() == 0


def test_neither_an_old_tab_nor_the_back_button_undoes_a_colleagues_edit(visit):
    mine, theirs = visit("admin"), visit("admin")

    def colleague_sets(hours):
        theirs.goto(PROD)
        theirs.get_by_label(HOURS).fill(hours)
        press(theirs, "Save")

    mine.goto(PROD)
    mine.get_by_label(HOURS).fill("12")
    colleague_sets("48")
    press(mine, "Save")
    expect(mine.get_by_role("alert")).to_contain_text("was 24, is now 48")
    expect(mine.get_by_role("alert")).to_be_focused()
    expect(mine.get_by_label(HOURS)).to_have_value("12")
    assert access_faults(mine) == []

    mine.goto(PROD)
    mine.get_by_label(HOURS).fill("12")
    follow(mine, "Health")
    colleague_sets("24")
    mine.go_back()
    press(mine, "Save")
    theirs.reload()
    expect(theirs.get_by_label(HOURS)).to_have_value("24")


def test_the_count_of_warnings_follows_a_sync_with_no_reload(visit, demo):
    page = visit("admin")
    page.goto(PROD)
    count = page.locator("#warning-count")
    expect(count).not_to_contain_text("still")
    before = int(count.text_content())
    demo.push("main", {"views/typo.yml": "name: marts.typo\nsql: typo.sql\n", "views/typo.sql": "select 1 +\n"})
    press(page, "Sync")
    expect(count).to_have_text(str(before + 1))
