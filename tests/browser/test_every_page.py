from django.urls import resolve

from console.views import urls
from tests.support.browser import access_faults

# The first run's test looks at the set-up page. The others draw no page of their own.
ELSEWHERE = {"setup", "sign_out", "sync", "audit_csv", "audit_json", "warning_count"}
STEPS = {
    "submit",
    "approve",
    "apply",
    "request_changes",
    "comment",
    "close",
    "reopen",
    "run_whole",
    "resolve",
    "check_again",
}
PAGES = {
    "author": [
        "/change-sets/new/",
        "/change-sets/{dialect}/",
        "/change-sets/{dialect}/changes/",
        "/change-sets/{dialect}/edit/?path=views/latest_orders.sql",
        "/change-sets/{dialect}/describe/",
        "/change-sets/{refactor}/changes/",
        "/change-sets/{unreadable}/impact/",
        "/admin/",
    ],
    "admin": [
        "/",
        "/change-sets/{differential}/gates/?open=dry_run",
        "/change-sets/{policy_block}/impact/",
        "/change-sets/{fan_out}/",
        "/change-sets/{fan_out}/gates/",
        "/change-sets/{fan_out}/impact/",
        "/resources/",
        "/resources/prod/?name=marts.late_orders",
        "/warnings/",
        "/account/",
        "/account/tokens/",
        "/admin/",
        "/admin/new-environment/",
        "/admin/environments/prod/",
        "/admin/environments/prod/access/",
        "/admin/environments/prod/git-host/",
        "/admin/environments/prod/notices/",
        "/admin/people/",
        "/admin/people/new/",
        "/admin/people/1/",
        "/admin/groups/",
        "/admin/tokens/",
        "/admin/health/",
        "/admin/audit/?action=grant",
    ],
    None: ["/sign-in/"],
}


def names_in(patterns):
    for pattern in patterns:
        yield from names_in(pattern.url_patterns) if hasattr(pattern, "url_patterns") else [pattern.name]


def test_no_page_is_left_out():
    visited = {resolve(path.partition("?")[0]).url_name for paths in PAGES.values() for path in paths}
    assert visited == set(names_in(urls.urlpatterns)) - ELSEWHERE - STEPS - {None}


def test_axe_finds_no_fault_in_light_dark_or_phone_width(visitors, demo, visit):
    for scenario in ("dialect", "differential", "fan_out", "policy_block", "refactor", "unreadable"):
        demo.settled(scenario)
    faults = {}
    for user, paths in PAGES.items():
        page = visit(user) if user else visitors.open(demo.url)
        for path in paths:
            status = page.goto(path.format(**demo.change_sets)).status
            assert status == (403 if (user, path) == ("author", "/admin/") else 200), path
            faults[user, path] = access_faults(page)
    assert {page: found for page, found in faults.items() if found} == {}
