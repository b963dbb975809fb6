"""Follows docs/getting-started.md: its commands as written, and only controls that it names."""

import re

from playwright.sync_api import expect

from tests.support import browser as pages
from tests.support import manual
from tests.support.processes import ROOT
from tests.support.server import Server

GUIDE = (ROOT / "docs" / "getting-started.md").read_text(encoding="utf-8")
PASSWORD = "a long password"


def shell(blocks, folder):
    settings = folder / ".gitconfig"
    settings.write_text("[user]\nname = author\nemail = author@example.com\n")
    return manual.follow("".join(blocks), folder, GIT_CONFIG_GLOBAL=settings)


class Reader:
    def __init__(self, page):
        self.page = page

    def _named(self, name):
        assert f"**{name}**" in GUIDE
        return name

    def field(self, label):
        return self.page.get_by_label(re.compile(rf"^\s*{self._named(label)}( \(optional\))?$"))

    def fill(self, fields):
        for label, value in fields.items():
            self.field(label).fill(value)

    def follow(self, *links):
        for name in links:
            pages.follow(self.page, re.compile(f"^{self._named(name)}"))

    def press(self, name):
        pages.press(self.page, self._named(name))


def test_from_an_empty_home_and_a_folder_of_csv_files_to_an_applied_change_set(visitors, tmp_path):
    *before, serve, after = re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)
    printed = dict(re.findall(r"^(Repository|Plane file): (.*)$", shell(before, tmp_path), re.MULTILINE))
    assert serve == "rl serve --home ../home\n"

    with Server(tmp_path / "home") as server:
        page = visitors.open(server.url)
        reader = Reader(page)
        page.goto(server.setup_url)
        assert pages.access_faults(page) == []
        reader.fill({"Username": "admin", "New password": PASSWORD, "Password again": PASSWORD})
        reader.press("Make the admin")
        reader.fill(printed)
        reader.press("Add the environment")
        reader.follow("Groups")
        reader.fill({"Name of a new group": "analysts"})
        reader.press("Add the group")
        reader.follow("People", "Add an account")
        reader.fill({"Username": "reviewer", "Password": PASSWORD})
        reader.field("analysts").check()
        reader.press("Add the account")
        reader.follow("Environments", "prod", "Access")
        reader.field("Who").select_option(label="analysts")
        reader.field("Role").select_option(label="Reviewer")
        reader.press("Give the role")
        reader.field("Group").select_option(label="analysts")
        reader.fill({"Tables": "*"})
        reader.press("Grant")

        reader.follow("Change sets")
        assert pages.access_faults(page) == []
        reader.follow("New change set", "revenue")
        reader.press("Propose")
        expect(page.locator("#to-dry_run")).to_contain_text("Passed")
        expect(page.locator("#verdict")).to_contain_text("passed.")
        reader.press("Submit")
        reader.press("Sign out")
        pages.sign_in(page, "reviewer", PASSWORD)
        reader.follow("Waiting for me")
        pages.follow(page, "Add revenue by customer")
        reader.follow("Changes", "Impact")
        reader.press("Approve")
        reader.press("Apply")
        expect(page.locator("#state")).to_have_text("Applied")
        assert page.goto(server.setup_url).status == 404

    assert "sum(amount) as revenue" in shell([after], tmp_path / "shop")
