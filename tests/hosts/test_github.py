import jsonschema
import pytest

from changesets.hosts.github import GitHub
from changesets.hosts.interface import APPROVAL_STATUS, GATES_STATUS, STATUSES, Trouble
from changesets.hosts.registry import checked_url
from tests.support.api_description import github_description
from tests.support.github import HEAD, MERGED, classic
from tests.support.loopback import LINK, Refusal, error_of

on_github = pytest.mark.parametrize("fake", ["github", "enterprise"], indirect=True)
BOTH = frozenset(STATUSES)


def checks_rule(*contexts, strict=False, **source):
    checks = [{"context": context} | source for context in contexts]
    parameters = {"required_status_checks": checks, "strict_required_status_checks_policy": strict}
    return {"type": "required_status_checks", "parameters": parameters}


@pytest.mark.parametrize(
    ("url", "root"),
    [
        ("", "https://api.github.com"),
        ("http://GitHub.com/", "https://api.github.com"),
        ("https://api.github.com", "https://api.github.com"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://api.acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://github.example.com:8443", "https://github.example.com:8443/api/v3"),
        ("https://github.example.com/api/v3/", "https://github.example.com/api/v3"),
        ("https://github.com.example.com", "https://github.com.example.com/api/v3"),
    ],
)
def test_where_the_api_is(url, root):
    assert GitHub.api_root(checked_url("github", url)) == root


def test_the_description_would_catch_a_wrong_call_or_reply():
    description = github_description("api.github.com")
    operation = description.operation("POST", "/repos/{owner}/{repo}/statuses/{sha}")
    for query, body in [({}, {"state": "failed"}), ({}, {"state": "success", "name": "x"}), ({"ref": "x"}, {})]:
        with pytest.raises((AssertionError, jsonschema.ValidationError)):
            description.check_request(operation, query, body)
    for reply in [{"id": "one"}, {"id": None}, {"status": "success"}]:
        with pytest.raises((AssertionError, jsonschema.ValidationError)):
            description.whole_reply(operation, 201, reply)


@on_github
@pytest.mark.parametrize("state", ["pending", "success", "failure"])
def test_a_status_is_cut_to_what_github_takes(fake, host, state):
    host.set_status(1, HEAD, GATES_STATUS, state, "Größe 🎉\n" + "long " * 50, LINK)
    [status] = fake.statuses
    assert (status["sha"], status["context"], status["state"]) == (HEAD, GATES_STATUS, state)
    assert (status["description"][:10], status["description"][-1], status["target_url"]) == ("Größe long", "…", LINK)


@on_github
def test_only_the_named_commit_is_merged_and_only_with_both_statuses(fake, host):
    number, fake.classic = fake.add_pull(), classic(*STATUSES)
    host.set_status(number, HEAD, GATES_STATUS, "success", "Passed.", LINK)
    refusal = error_of(host.merge, number, HEAD, "Apply")
    assert (refusal.kind, APPROVAL_STATUS in str(refusal)) == (Trouble.REFUSED, True)
    assert [call.method for call in fake.writes] == ["POST", "PUT"]

    host.set_status(number, HEAD, APPROVAL_STATUS, "success", "Approved.", LINK)
    assert "Head branch was modified" in str(error_of(host.merge, number, "d" * 40, "Apply"))
    assert host.merge(number, HEAD, "Apply\n\nChange set 7") == MERGED == host.pull_request(number).merge_commit
    assert host.pull_request(number).state == "merged"
    how = {"sha": HEAD, "merge_method": "merge", "commit_title": "Apply", "commit_message": "Change set 7"}
    assert fake.writes[-1].body == how


@on_github
@pytest.mark.parametrize(
    ("settings", "rules", "protection", "method"),
    [
        ({"allow_merge_commit": False}, [], None, "squash"),
        ({"allow_squash_merge": False}, [{"type": "required_linear_history"}], None, "rebase"),
        ({}, [{"type": "pull_request", "parameters": {"allowed_merge_methods": ["rebase"]}}], None, "rebase"),
        ({}, [], {"required_linear_history": {"enabled": True}}, "squash"),
    ],
)
def test_it_merges_in_a_way_that_is_allowed(fake, host, settings, rules, protection, method):
    fake.settings, fake.rules, fake.classic = settings, rules, protection
    assert (host.merge(fake.add_pull(), HEAD, "Apply"), fake.merged_by) == (MERGED, method)


@on_github
@pytest.mark.parametrize(
    ("protection", "is_admin", "rules", "expected"),
    [
        (None, False, [], (False, set(), False)),
        (classic(*STATUSES, strict=True), True, [], (True, BOTH, True)),
        (classic(*STATUSES), True, [], (True, BOTH, False)),
        (classic(*STATUSES, strict=True), False, [], (True, BOTH, None)),
        (classic("ci"), False, [], (True, set(), None)),
        ({}, False, [], (None, set(), None)),
        ({}, True, [], (False, set(), False)),
        ({"required_pull_request_reviews": {}}, True, [], (True, set(), False)),
        (None, False, [{"type": "deletion"}], (False, set(), False)),
        (None, False, [{"type": "pull_request"}], (True, set(), False)),
        (None, False, [checks_rule(strict=True)], (False, set(), False)),
        (None, False, [{"type": "deletion"}] * 2 + [checks_rule(*STATUSES, strict=True)], (True, BOTH, True)),
        (classic(GATES_STATUS), True, [checks_rule("Redline/Approval")], (True, BOTH, False)),
        (None, False, Refusal(403, "Upgrade to GitHub Pro or make this repository public."), (False, set(), False)),
        (None, False, Refusal(403, "Resource not accessible by personal access token"), (None, None, None)),
    ],
)
def test_protection(fake, host, protection, is_admin, rules, expected):
    fake.classic, fake.is_admin, fake.rules = protection, is_admin, rules
    found = host.protection("release/#1")
    assert (found.pull_requests_only, found.required, found.up_to_date) == expected
    assert (bool(found.note) or None not in expected) and not found.caveat


@on_github
def test_rules_that_redline_cannot_meet_are_named(fake, host):
    fake.classic = classic(*STATUSES, app=15368)
    assert "GitHub App" in host.protection("main").caveat
    fake.classic, fake.rules = None, [checks_rule(*STATUSES, integration_id=15368), {"type": "merge_queue"}]
    assert "GitHub App" in host.protection("main").caveat and "merge queue" in host.protection("main").caveat
