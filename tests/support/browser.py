"""Chromium for tests. RL_CHROMIUM names a binary; else one on PATH is taken, or Playwright's own."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.processes import PATIENCE

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}


@contextmanager
def chromium():
    names = filter(None, (os.environ.get("RL_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"))
    with sync_playwright() as playwright:
        binary = next(filter(None, map(shutil.which, names)), None)
        if not binary and not Path(playwright.chromium.executable_path).exists():
            pytest.skip("There is no Chromium. Install it, or run `playwright install chromium`.")
        expect.set_options(timeout=PATIENCE * 1000)
        yield playwright.chromium.launch(executable_path=binary)


class Visitors:
    """Opens pages, each with cookies of its own, and notes their script errors, policy violations and 5xx answers."""

    def __init__(self, browser):
        self._browser, self._contexts, self.faults = browser, [], []

    def open(self, url, **options):
        # Spinners would keep a processor busy.
        context = self._browser.new_context(base_url=url, viewport=DESKTOP, reduced_motion="reduce", **options)
        context.set_default_timeout(PATIENCE * 1000)
        self._contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and self.faults.append(line.text))
        page.on("response", lambda response: response.status >= 500 and self.faults.append(response.url))
        return page

    def close(self):
        for context in self._contexts:
            context.close()


def sign_in(page, name, password):
    page.goto("/sign-in/")
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    press(page, "Sign in")
    expect(button(page, "Sign out")).to_be_visible()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    """A button that leads to a new page."""
    with page.expect_navigation():
        button(page, name).click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.click()


def submit_until(page, sentence):
    """Submit never submits later by itself, so on a busy machine it is pressed again once the verdict is in."""
    press(page, "Submit")
    expect(page.locator("#verdict")).to_contain_text(sentence)
    if page.locator("#too-early").count():
        press(page, "Submit")


def access_faults(page):
    """What axe-core finds, of any severity, in light and dark; and whether the page is too wide for a phone."""
    violations = Axe().run(page).response["violations"]
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size(PHONE)
    rules = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]
    violations += page.evaluate("rules => axe.run({runOnly: rules, resultTypes: ['violations']})", rules)["violations"]
    faults = [f"{each['id']}: {node['html'][:120]}" for each in violations for node in each["nodes"][:3]]
    if page.evaluate("document.documentElement.scrollWidth") > PHONE["width"]:
        faults.append("wider than a phone")
    page.emulate_media(color_scheme="light")
    page.set_viewport_size(DESKTOP)
    return faults
