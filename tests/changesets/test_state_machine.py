"""Nothing is applied unless a person approved that revision and the verdict allowed exactly that tree."""

import itertools
import os
from collections import Counter
from contextlib import suppress

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from changesets.access.actor import OPERATOR
from changesets.actions import applying, environments, proposing, reviewing, sync
from changesets.errors import Refused
from changesets.judging import results
from changesets.models import ChangeSet
from changesets.repository import Repository
from gates.grants import Grants
from gates.judging import chain
from gates.models import Run
from gates.project.proposal import Request
from gates.project.tree import Tree
from tests.support.git import git
from tests.support.site import BROKEN, CLEAN, view

EXAMPLES = int(os.environ.get("RL_TEST_EXAMPLES", "3"))
SLOTS = st.sampled_from([0, 1])
ACTORS = st.sampled_from(["reviewer", "admin", "author", "agent"])
EDITS = st.sampled_from(["reads", "narrows", "broken", "words"])


class LifeCycle(RuleBasedStateMachine):
    """It keeps its own account of approvals and grants, and judges each applied tree afresh."""

    def __init__(self, site, numbers, seen):
        super().__init__()
        self.site, self.numbers, self.seen = site, numbers, seen
        ChangeSet.objects.filter(state__in=ChangeSet.OPEN).update(state="closed")
        self.set_grant(True)
        self.tip = site.host.push("main", view("shared") | dict.fromkeys(self.readers()))
        self.changes, self.approved_heads = {}, {}
        for slot in (0, 1):
            self.start(slot)

    def readers(self):
        return [entry.path for entry in Repository(self.site.host.path).entries("main", "views") if "/b" in entry.path]

    def start(self, slot):
        branch = f"b{next(self.numbers)}"
        self.changes[slot] = ChangeSet.objects.get(
            pk=self.site.propose(branch, self.files(branch, ("reads", "narrows")[slot]))
        )

    def files(self, branch, edit):
        mark = f" -- {next(self.numbers)}"
        return {
            "reads": view(branch, f"select status from marts.shared{mark}"),
            "narrows": view("shared", f"select id from raw.orders{mark}"),
            "broken": view(branch, BROKEN + mark),
            "words": {f"{branch}.md": mark},
        }[edit]

    @rule(slot=SLOTS, edit=EDITS)
    def push(self, slot, edit):
        branch = self.changes[slot].branch
        self.site.host.push(branch, self.files(branch, edit))

    @rule(sql=st.sampled_from([CLEAN, "select id from raw.orders"]))
    def push_directly(self, sql):
        self.tip = self.site.host.push("main", view("shared", sql))

    @rule(granted=st.booleans())
    def set_grant(self, granted):
        self.grants = Grants(("marts.*", "raw.*") if granted else ("marts.*",))
        environments.add_grant(OPERATOR, "prod", "analysts", "raw.*")
        if not granted:
            environments.remove_grant(OPERATOR, "prod", "analysts", "raw.*")

    @rule(then_work=st.booleans())
    def sync(self, then_work):
        sync.sync_now(self.site.author)
        if then_work:
            self.site.work()

    @rule()
    def deliver_late_passes(self):
        allowed = chain.judge(Request(head=Tree(), base=Tree()), None)
        assert allowed.verdict.approve.allowed
        for run in Run.objects.exclude(stage__in=Run.UNDER_WAY).order_by("-id")[:6]:
            results.record(run, allowed)

    @rule(slot=SLOTS, name=ACTORS, submit_first=st.sampled_from([True, True, False]))
    def approve(self, slot, name, submit_first):
        change = self.changes[slot]
        with suppress(Refused):
            if submit_first:
                proposing.submit(self.site.author, change.pk)
            reviewing.approve(self.site.actor(name), change.pk)
            assert name in ("reviewer", "admin")
            self.approved_heads[change.pk] = self.site.host.head(change.branch)

    @rule(slot=SLOTS, close=st.booleans())
    def send_back(self, slot, close):
        change = self.changes[slot]
        with suppress(Refused):
            if close:
                proposing.close(self.site.author, change.pk)
            else:
                reviewing.request_changes(self.site.reviewer, change.pk, "")
            self.approved_heads.pop(change.pk, None)
            proposing.reopen(self.site.author, change.pk)

    @rule(slot=SLOTS, name=ACTORS)
    def apply(self, slot, name):
        change, host = self.changes[slot], self.site.host
        try:
            applying.apply(self.site.actor(name), change.pk)
        except Refused:
            self.seen["refused"] += 1
            return
        head, repository = self.approved_heads[change.pk], Repository(host.path)
        merge = repository.history("main", 1)[0]
        assert name in ("reviewer", "admin")
        assert head == host.head(change.branch)
        assert merge.parents == (self.tip, head)
        assert merge.tree == git(host.path, "merge-tree", "--write-tree", self.tip, head)
        request = Request(head=repository.tree(merge.id), base=repository.tree(self.tip), grants=self.grants)
        assert chain.judge(request, None).verdict.approve.allowed
        self.tip = merge.id
        self.seen["applied"] += 1
        self.start(slot)

    @rule(slot=SLOTS)
    def submit(self, slot):
        with suppress(Refused):
            proposing.submit(self.site.author, self.changes[slot].pk)

    @initialize(slot=SLOTS, order=st.permutations(["push", "revoke", "send_back", "close", "apply_other"]))
    def disturb_each_approval(self, slot, order):
        """Left to chance, a short run seldom has just one thing happen between an approval and its Apply."""
        disturbances = {
            "push": lambda: self.push(slot, "words"),
            "revoke": lambda: self.set_grant(False),
            "send_back": lambda: self.send_back(slot, close=False),
            "close": lambda: self.send_back(slot, close=True),
            "apply_other": lambda: self.approve_and_apply(1 - slot),
        }
        for name in order:
            self.approve(slot, "reviewer", submit_first=True)
            disturbances[name]()
            self.submit(slot)
            self.apply(slot, "reviewer")
            self.set_grant(True)

    @rule(slot=SLOTS)
    def approve_and_apply(self, slot):
        self.approve(slot, "reviewer", submit_first=True)
        self.apply(slot, "reviewer")

    @invariant()
    def the_branch_moves_in_no_other_way(self):
        assert self.site.host.head() == self.tip


def test_the_life_cycle_holds_its_rule(site):
    numbers, seen = itertools.count(), Counter()
    # Examples share one repository, so a failure cannot be replayed and is not shrunk.
    chosen = settings(
        max_examples=EXAMPLES, stateful_step_count=15, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(lambda: LifeCycle(site, numbers, seen), settings=chosen)
    assert seen["applied"] and seen["refused"], seen
