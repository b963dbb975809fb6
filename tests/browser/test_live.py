"""Live updates. The server runs with no worker, so a run lasts until the test starts one."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import access_faults, button, follow, press, sign_in
from tests.support.git import Host
from tests.support.processes import RL, Background
from tests.support.projects import shop_files
from tests.support.server import Server

PASSWORD = "a long password"
FAILED = "The Catalog gate failed. Fix what it found and push again."


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "home", "--workers", "0", "--web-processes", "1") as server:
        yield server


def test_an_update_keeps_focus_panels_and_typing_tells_a_screen_reader_and_then_stops(server, visitors, tmp_path):
    host = Host(tmp_path, shop_files())
    host.push(
        "typo", {"views/v.yml": {"name": "marts.v", "sql": "v.sql"}, "views/v.sql": "select statos from raw.orders"}
    )
    gates = visitors.open(server.url)
    gates.goto(server.setup_url)
    for label, value in {"Username": "admin", "New password": PASSWORD, "Password again": PASSWORD}.items():
        gates.get_by_label(label).fill(value)
    press(gates, "Make the admin")
    gates.get_by_label("Repository").fill(str(host.path))
    press(gates, "Add the environment")
    gates.goto("/change-sets/new/?branch=typo")
    press(gates, "Propose")
    follow(gates, "Gates")
    assert access_faults(gates) == []
    expect(gates.locator("#verdict")).to_have_text("The Dialect gate is still running.")
    gates.locator("#gate-differential-row").click()

    changes = visitors.open(server.url)
    sign_in(changes, "admin", PASSWORD)
    changes.goto(gates.url.replace("/gates/", "/changes/"))
    changes.get_by_label("Comment on the whole change").fill("Half a thought")
    changes.get_by_role("link", name="Comment on line 1").first.click()
    expect(changes.get_by_label("Your comment on line 1")).to_be_focused()
    changes.keyboard.type("Is it spelled")

    with Background([*RL, "worker", "--home", server.home]):
        expect(gates.locator("#announcer")).to_have_text(FAILED)
        expect(changes.locator(".diff .finding")).to_contain_text("statos")
    expect(gates.locator("#verdict")).to_have_text(FAILED)
    expect(button(gates, "Approve")).to_have_accessible_description(FAILED)
    expect(gates.locator("details[open] > summary b")).to_have_text(["Catalog", "Differential"])
    expect(gates.locator("#gate-differential-row")).to_be_focused()
    changes.keyboard.type(" so?")
    expect(changes.get_by_label("Your comment on line 1")).to_have_value("Is it spelled so?")
    expect(changes.get_by_label("Comment on the whole change")).to_have_value("Half a thought")
    for page in (gates, changes):
        expect(page.locator("[hx-trigger]")).to_have_count(0)
