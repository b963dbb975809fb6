"""The tools that ask a server. A verdict there is of a pushed commit, which need not be the working tree."""

from dataclasses import dataclass
from typing import Any

from changesets.repository import Repository
from console.agents import verdicts
from console.agents.account import Account
from console.agents.answers import Answer, answer
from console.client import ApiClient, Refused, segment
from console.workspace import Workspace, find_root
from gates.common.serial import from_json
from gates.common.words import counted
from gates.errors import PlainError
from gates.report.document import Report

_PUSH = "Run `git push -u origin HEAD`, and call `propose` again."
_PAGE = 200


@dataclass(frozen=True)
class _Checkout:
    repository: Repository
    branch: str | None
    commit: str
    uncommitted: list[str]

    @classmethod
    def now(cls) -> "_Checkout":
        workspace = Workspace(find_root())
        repository = workspace.repository
        commit = repository and repository.resolve("HEAD")
        if not (repository and commit):
            raise PlainError("This project has no commit. Commit it on a branch, and push that.")
        return cls(repository, repository.current_branch(), commit, workspace.uncommitted())

    def named_branch(self) -> str:
        if self.branch is None:
            raise PlainError("No branch is checked out. Make one with `git switch -c NAME`, and push it.")
        return self.branch

    def gap_to(self, change_set: dict[str, Any]) -> tuple[str, str] | None:
        """Why the change set's commit is not this one, and what to do."""
        head, branch = change_set["head"], change_set["branch"]
        if head == self.commit:
            return None
        both = f"The change set is at {head[:12]}, and the working tree at {self.commit[:12]}"
        if branch != self.branch:
            return f"{both}, which is not on its branch {branch}.", "Check out that branch, or propose this one."
        if self.repository.is_ancestor(head, self.commit):
            return f"{both}: the server does not have the latest commits.", _PUSH
        return f"{both}: the branch differs on the server.", "Pull or push so that they agree, and call `propose`."


class RemoteTools:
    def __init__(self, account: Account) -> None:
        self._account = account

    def propose(self, title: str, description: str, despite_uncommitted: bool) -> Answer:
        checkout = _Checkout.now()
        branch, left = checkout.named_branch(), checkout.uncommitted
        if left and not despite_uncommitted:
            sentence = f"Nothing was proposed: there are uncommitted edits in {counted(len(left), 'file')}."
            return answer("uncommitted", sentence, "Commit and push them, and call `propose` again.", uncommitted=left)
        body = {"environment": self._account.environment, "branch": branch, "title": title, "description": description}
        with self._account.client() as client:
            try:
                made = client.post("/change-sets", json=body)
            except Refused as refused:
                # An environment's own branch is never to be pushed to.
                guarded = [each["branch"] for each in client.get("/environments")["environments"]]
                if branch in guarded or checkout.commit in checkout.repository.pushed_as(branch):
                    return answer("refused", f"Nothing was proposed. {refused}")
                return answer(
                    "not_pushed", f"Nothing was proposed. The branch is not pushed as it is here. {refused}", _PUSH
                )
        is_new = made.get("opened", True)
        said = f"{made['id']} {'is opened' if is_new else 'was open already'}."
        about = {"change_set": _about(made), "uncommitted": left}
        if gap := checkout.gap_to(made):
            return answer("not_pushed", f"{said} {gap[0]}", gap[1]) | about
        said += " It lacks the uncommitted edits." * bool(left)
        return answer("opened" if is_new else "already_open", f"{said} This is no verdict.", "Call `gates`.") | about

    def gates(self, change_set: str, seconds: float) -> Answer:
        with self._account.client() as client:
            path = f"/change-sets/{segment(change_set.strip() or self._of_branch(client))}/gates"
            document = client.wait_until_settled(path, client.get(path), seconds)
        about, checkout = document["change_set"], _Checkout.now()
        said = verdicts.of_gates(from_json(Report, document)) | {"change_set": _about(about)}
        gap = checkout.gap_to(about)
        if gap is None and checkout.uncommitted:
            gap = "The server has not seen the uncommitted edits.", "Commit and push them, and call `propose` again."
        if about["state"] == "closed":
            return _no_verdict(said, "closed", "The change set is closed.", "Call `propose` to open another.")
        if gap:
            sentence = f"This is no verdict on the working tree. {gap[0]}"
            return _no_verdict(said, "out_of_date", sentence, gap[1]) | {"uncommitted": checkout.uncommitted}
        if said["passed"] and about["state"] == "draft":
            said["next"] = "Give your user the change set's url. A person submits, approves and applies it."
        return said

    def _of_branch(self, client: ApiClient) -> str:
        branch = _Checkout.now().named_branch()
        filters = {"view": "open", "search": branch, "environment": self._account.environment}
        found: list[str] = []
        offset, count = 0, 1
        while offset < count:
            page = client.get("/change-sets", limit=_PAGE, offset=offset, **filters)
            found += [each["id"] for each in page["change_sets"] if each["branch"] == branch]
            offset, count = offset + _PAGE, page["count"]
        if not found:
            raise PlainError(f"The branch {branch} has no open change set. Call `propose`, or name a `change_set`.")
        if len(found) > 1:
            raise PlainError(f"The branch {branch} has several change sets. Name one: {', '.join(found)}.")
        return found[0]


def _about(change_set: dict[str, Any]) -> dict[str, object]:
    keys = ("id", "url", "title", "environment", "branch", "state", "revision")
    return {key: change_set[key] for key in keys} | {"commit": change_set["head"][:12]}


def _no_verdict(said: Answer, result: str, sentence: str, next_step: str) -> Answer:
    """The gates' lines are left out, as they would read as a pass."""
    kept = {key: said.get(key) for key in ("change_set", "findings", "policy", "unchecked")}
    return answer(result, sentence, next_step, passed=False, result_of_that_commit=said["result"]) | kept
