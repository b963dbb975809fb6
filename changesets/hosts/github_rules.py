"""What GitHub asks of a branch. Classic protection and any number of rulesets hold at once."""

from pydantic import BaseModel, Field

from changesets.hosts.interface import STATUSES, Protection


class _Check(BaseModel):
    context: str
    # Classic protection and rulesets name the one app that may set it differently.
    app_id: int | None = None
    integration_id: int | None = None


class _Checks(BaseModel):
    enforcement_level: str = ""
    contexts: list[str] = []
    checks: list[_Check] = []
    strict: bool = False


class BranchProtection(BaseModel):
    enabled: bool = True
    required_status_checks: _Checks | None = None
    required_pull_request_reviews: dict[str, object] | None = None


class _Commit(BaseModel):
    sha: str


class Branch(BaseModel):
    commit: _Commit
    protected: bool  # by a ruleset too
    protection: BranchProtection | None = None  # in outline

    @property
    def has_classic_protection(self) -> bool:
        return self.protected and (self.protection is None or self.protection.enabled)


class _Parameters(BaseModel):
    required_status_checks: list[_Check] = []
    strict_required_status_checks_policy: bool = False
    allowed_merge_methods: list[str] | None = None


class Rule(BaseModel):
    type: str
    parameters: _Parameters = Field(default_factory=_Parameters)


def merge_methods(rules: list[Rule]) -> list[str]:
    methods = ["merge", "squash", "rebase"]
    if any(rule.type == "required_linear_history" for rule in rules):
        methods.remove("merge")
    for allowed in filter(None, (rule.parameters.allowed_merge_methods for rule in rules)):
        methods = [method for method in methods if method in allowed]
    return methods


def protection_of(branch: Branch, details: BranchProtection | None, rules: list[Rule] | None) -> Protection:
    """`details` and `rules` are None where the token may not read them."""
    classic = (details or branch.protection) if branch.has_classic_protection else BranchProtection()
    listed = classic.required_status_checks if classic else None
    checks: list[_Check] = []
    strict = False
    if listed and listed.enforcement_level != "off":
        checks, strict = [*listed.checks, *(_Check(context=name) for name in listed.contexts)], listed.strict
    strict = strict and bool(checks)
    for asked in (rule.parameters for rule in rules or []):
        checks += asked.required_status_checks
        strict |= asked.strict_required_status_checks_policy and bool(asked.required_status_checks)
    ours = [check for check in checks if check.context.lower() in STATUSES]
    required, kinds = frozenset(check.context.lower() for check in ours), {rule.type for rule in rules or []}
    reviewed = classic is not None and classic.required_pull_request_reviews is not None
    # A required status refuses a direct push too, since a new commit has none.
    no_push = bool(checks or reviewed or kinds & {"pull_request", "update", "merge_queue"})

    unread = []
    if branch.has_classic_protection and details is None:
        unread.append("GitHub tells only a project's admins all of its classic protection.")
    if rules is None:
        unread.append("The token may not read the rulesets.")
    obstacles = []
    if any((check.app_id or check.integration_id or 0) > 0 for check in ours):
        obstacles.append("One of Redline's statuses counts only from a GitHub App. Set its source to any source.")
    if "merge_queue" in kinds:
        obstacles.append("The branch has a merge queue, and Redline sets no status on a queue's commits.")
    statuses_known = required == set(STATUSES) or (rules is not None and classic is not None)
    return Protection(
        tip=branch.commit.sha,
        pull_requests_only=no_push or (None if unread else False),
        required=required if statuses_known else None,
        up_to_date=strict or (None if unread else False),
        note=" ".join(unread),
        caveat=" ".join(obstacles),
    )
