import itertools

import pytest

from changesets.hosts.interface import APPROVAL_STATUS, GATES_STATUS, STATUSES, Trouble
from tests.support.gitlab import FORK, HEAD, MERGED, PARENT
from tests.support.loopback import LINK, error_of

pytestmark = pytest.mark.parametrize("fake", ["gitlab"], indirect=True)
OLD, TRIAL, BASE = "0" * 40, "1" * 40, "2" * 40
OWN, MERGED_RESULTS = "refs/merge-requests/1/head", "refs/merge-requests/1/merge"


def pass_both(host, number=1, commit=HEAD):
    for context in STATUSES:
        host.set_status(number, commit, context, "success", "Yes.", LINK)


@pytest.mark.parametrize("states", list(itertools.product(["pending", "success", "failure"], repeat=2)))
def test_any_state_follows_any_other(fake, host, states):
    number = fake.add_pull()
    for turn, state in enumerate(states):
        host.set_status(number, HEAD, GATES_STATUS, state, f"Turn {turn}", LINK)
        assert fake.shown(number)[GATES_STATUS] == (state.replace("failure", "failed"), f"Turn {turn}")
    fake.calls.clear()
    host.set_status(number, HEAD, GATES_STATUS, states[1], "Turn 1", LINK)
    assert (fake.writes, len(fake.pipelines), any(fake.green)) == ([], 1, False)


def test_a_long_sentence_is_cut(fake, host):
    host.set_status(fake.add_pull(), HEAD, GATES_STATUS, "failure", "long " * 99, "")
    assert len(fake.shown(1)[GATES_STATUS][1]) == 255


@pytest.mark.parametrize(
    ("source", "pipelines"),
    [
        ("project", []),
        ("project", [{"ref": "fix"}, {"ref": "another-branch"}]),
        ("project", [{"ref": OWN}, {"ref": "fix"}]),
        ("project", [{"ref": OWN, "sha": OLD}, {"ref": "fix"}]),
        ("project", [{"ref": MERGED_RESULTS, "sha": TRIAL, "parents": [BASE, HEAD]}, {"ref": "fix"}]),
        ("project", [{"ref": MERGED_RESULTS, "sha": TRIAL, "parents": [BASE, OLD]}]),
        ("fork", [{"ref": OWN, "project": FORK}, {"ref": OWN}]),
    ],
)
def test_statuses_join_the_pipeline_that_decides_and_are_never_green_singly(fake, host, source, pipelines):
    number = fake.add_pull(source=source)
    for pipeline in pipelines:
        fake.add_pipeline(**pipeline)
    pass_both(host)
    assert fake.green == [False, False, True]
    host.set_status(number, HEAD, APPROVAL_STATUS, "pending", "Stale.", LINK)
    assert fake.shown(number) == {GATES_STATUS: ("success", "Yes."), APPROVAL_STATUS: ("pending", "Stale.")}


def test_a_status_reaches_each_merge_request_that_would_bring_the_commit_to_the_branch(fake, host):
    fork, first = fake.add_pull(source="fork"), fake.add_pull()
    twin, elsewhere = fake.add_pull(source_branch="again"), fake.add_pull("release", source_branch="other")
    later = fake.add_pull(source_branch="later", sha=OLD)
    fake.add_pipeline("again")
    host.set_status(first, HEAD, GATES_STATUS, "pending", "Running.", LINK)
    assert [bool(fake.shown(each)) for each in (first, twin, elsewhere, later)] == [True, True, False, False]
    error_of(host.set_status, fork, HEAD, GATES_STATUS, "failure", "No.", LINK)
    assert fake.shown(first) == fake.shown(twin) == {GATES_STATUS: ("failed", "No.")}


def test_a_late_pass_of_an_earlier_head_does_not_reach_the_new_one(fake, host):
    number = fake.add_pull()
    fake.add_pipeline(MERGED_RESULTS, TRIAL, parents=[BASE, HEAD])
    host.set_status(number, HEAD, GATES_STATUS, "failure", "No.", LINK)
    pass_both(host, commit=OLD)
    assert fake.shown(number) == {GATES_STATUS: ("failed", "No.")}


def test_a_new_pipeline_shows_that_the_statuses_must_be_set_again(fake, host):
    number = fake.add_pull()
    host.set_status(number, HEAD, GATES_STATUS, "failure", "No.", LINK)
    [before] = host.open_pull_requests("main")
    fake.add_pipeline(OWN)
    assert fake.merge_status(number) == "mergeable"
    assert before.statuses_in != host.open_pull_requests("main")[0].statuses_in == host.pull_request(1).statuses_in
    host.set_status(number, HEAD, GATES_STATUS, "failure", "No.", LINK)
    assert fake.merge_status(number) == "ci_must_pass"


def test_a_forks_statuses_go_to_the_fork_and_never_to_the_projects_branch_of_that_name(fake, host):
    number = fake.add_pull(source="fork", source_branch="main")
    refusal = error_of(host.set_status, number, HEAD, GATES_STATUS, "failure", "No.", LINK)
    assert (refusal.kind, "Developer of the fork" in str(refusal), fake.pipelines) == (Trouble.NO_PLACE, True, [])
    fake.writable = {PARENT, FORK}
    host.set_status(number, HEAD, GATES_STATUS, "failure", "No.", LINK)
    assert fake.shown(number) == {GATES_STATUS: ("failed", "No.")}
    gone = fake.add_pull(source="deleted")
    assert "fork is deleted" in str(error_of(host.set_status, gone, HEAD, GATES_STATUS, "failure", "No.", LINK))


def test_a_status_that_meets_another_is_worth_trying_again(fake, host):
    fake.interfere = lambda call, handler: call.method == "POST" and handler.reply(409, {"message": "In progress"})
    assert error_of(host.set_status, fake.add_pull(), HEAD, GATES_STATUS, "failure", "No.", LINK).is_passing


def test_refused_merges_give_their_reason(fake, host):
    number = fake.add_pull()
    host.set_status(number, HEAD, GATES_STATUS, "failure", "No.", LINK)
    refusal = error_of(host.merge, number, HEAD, "Apply")
    assert (refusal.kind, "ci_must_pass" in str(refusal)) == (Trouble.REFUSED, True)
    host.set_status(number, HEAD, GATES_STATUS, "pending", "Running.", LINK)
    assert error_of(host.merge, number, HEAD, "Apply").is_passing
    pass_both(host)
    assert "SHA does not match" in str(error_of(host.merge, number, OLD, "Apply"))
    fake.may_merge = False
    assert error_of(host.merge, number, HEAD, "Apply").kind is Trouble.FORBIDDEN
    assert host.pull_request(number).state == "open"


@pytest.mark.parametrize(
    ("method", "squash", "commit"), [("merge", "never", MERGED), ("ff", "never", HEAD), ("ff", "always", MERGED)]
)
def test_the_merge_commit_of_each_method(fake, host, method, squash, commit):
    number = fake.add_pull()
    fake.settings |= {"merge_method": method, "squash_option": squash}
    pass_both(host)
    assert host.merge(number, HEAD, "Apply") == commit == host.pull_request(number).merge_commit


def test_one_that_is_being_merged_is_still_open(fake, host):
    assert host.pull_request(fake.add_pull(state="locked")).state == "open"


def test_a_comment_runs_no_quick_action(fake, host):
    key = host.put_comment(fake.add_pull(), "/approve\nA finding\n\r/merge\r\n")
    assert fake.commands_run == [] and "/merge" in fake.comments[key]["body"]


def test_protection(fake, host):
    found = host.protection("release/1.0")
    assert (found.pull_requests_only, found.required, found.up_to_date) == (True, set(STATUSES), False)
    assert "not a named status" in found.caveat
    fake.settings |= {"only_allow_merge_if_pipeline_succeeds": False, "merge_method": "ff"}
    fake.branch["can_push"] = True
    found = host.protection("main")
    assert (found.pull_requests_only, found.required, found.up_to_date) == (False, set(), True)
    assert "Pipelines must succeed" in found.remedy
    fake.settings = {}
    assert host.protection("main").required is None
