import pytest

from tests.support.browser import Visitors, chromium, sign_in
from tests.support.server import Demo


# Not for the session: Django refuses to query while Playwright's event loop runs.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    # With no schedule, a push is seen only when a test does what a person would.
    with Demo(tmp_path_factory.mktemp("demo"), RL_SYNC_SECONDS=3600) as demo:
        yield demo


@pytest.fixture
def visitors(browser):
    visitors = Visitors(browser)
    yield visitors
    visitors.close()
    assert visitors.faults == []


@pytest.fixture(scope="package")
def cookies():
    """By account: checking a password is slow on purpose."""
    return {}


@pytest.fixture
def visit(visitors, demo, cookies):
    """A page of the demo, signed in. `at` is a scenario or a change set's id."""

    def visit(user, at=None, tab="", **options):
        page = visitors.open(demo.url, storage_state=cookies.get(user), **options)
        if user not in cookies:
            sign_in(page, user, demo.users[user]["password"])
            cookies[user] = page.context.storage_state()
        page.goto(f"/change-sets/{demo.change_sets.get(at, at)}/{tab}" if at else "/")
        return page

    return visit


@pytest.fixture
def propose(demo):
    """Pushes a branch with one view of its name, proposes it as the author, and waits for the verdict."""

    def propose(name, sql="select order_id, status\nfrom staging.orders\n", **more):
        demo.push(name, {f"views/{name}.yml": f"name: marts.{name}\nsql: {name}.sql\n", f"views/{name}.sql": sql})
        response = demo.api("author", "/change-sets", {"environment": "prod", "branch": name, **more})
        assert response.is_success, response.text
        demo.settled(response.json()["id"])
        return response.json()["id"]

    return propose
