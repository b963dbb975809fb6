from playwright.sync_api import expect

from tests.support.browser import button, press


def test_close_asks_before_it_voids_an_approval(demo, visit, propose):
    change_set = propose("to_close")
    for user, step in (("author", "submit"), ("reviewer", "approve")):
        assert demo.api(user, f"/change-sets/{change_set}/{step}", {"revision": 1}).is_success
    page, asked = visit("author", change_set), []
    page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    button(page, "Close").click()
    assert asked[0].startswith("Closing voids 1 approval")
    expect(page.locator("#state")).to_have_text("Approved")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Close")
    expect(page.locator("#approvals")).to_contain_text("reviewer approved revision 1. That approval was voided.")
