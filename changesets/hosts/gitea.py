"""Gitea, and Forgejo, which began as a fork of it and answers the same calls."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from urllib.parse import quote

from pydantic import BaseModel

from changesets.hosts.api import Query
from changesets.hosts.interface import STATUSES, Access, HostError, Protection, PullRequest, StatusState, Trouble
from changesets.hosts.rest import Comment, CommitId, Created, RestHost, WebAddress, one_line, subject_and_body


class _User(BaseModel):
    id: int
    login: str


class _Side(BaseModel):
    label: str
    ref: str
    sha: CommitId
    repo_id: int


class _Pull(BaseModel):
    number: int
    title: str
    body: str | None
    user: _User | None
    state: str
    merged: bool
    draft: bool = False
    head: _Side
    base: _Side
    merge_commit_sha: CommitId | None
    html_url: WebAddress

    def plain(self) -> PullRequest:
        return PullRequest(
            number=self.number,
            title=self.title,
            description=self.body or "",
            author=self.user.login if self.user and self.user.id > 0 else "",  # "Ghost" is -1
            state="merged" if self.merged else "open" if self.state == "open" else "closed",
            draft=self.draft,
            head_commit=self.head.sha,
            # `ref` turns into refs/pull/N/head once the branch is deleted.
            head_branch=self.head.label or self.head.ref,
            # One made by a push to refs/for/BRANCH has no label, and no branch in the project either.
            from_fork=self.head.repo_id != self.base.repo_id or not self.head.label,
            target_branch=self.base.ref,
            merge_commit=(self.merge_commit_sha or "") if self.merged else "",
            url=self.html_url,
        )


class _Comment(BaseModel):
    id: int
    user: _User | None
    body: str
    pull_request_url: str

    def plain(self) -> Comment:
        return Comment(self.id, self.user.login if self.user else "", self.body)


class _Permissions(BaseModel):
    push: bool


class _Repository(BaseModel):
    permissions: _Permissions
    default_merge_style: str = "merge"
    allow_merge_commits: bool = False
    allow_squash_merge: bool = False
    allow_rebase_explicit: bool = False
    allow_rebase: bool = False
    allow_fast_forward_only_merge: bool = False

    def merge_style(self) -> str:
        allowed = {
            "merge": self.allow_merge_commits,
            "squash": self.allow_squash_merge,
            "rebase-merge": self.allow_rebase_explicit,
            "rebase": self.allow_rebase,
            "fast-forward-only": self.allow_fast_forward_only_merge,
        }
        return next(filter(allowed.get, [self.default_merge_style, *allowed]), "merge")


class _Commit(BaseModel):
    id: CommitId


class _Branch(BaseModel):
    commit: _Commit
    protected: bool
    user_can_push: bool
    enable_status_check: bool
    status_check_contexts: list[str] | None
    effective_branch_protection_name: str = ""  # told only to the project's admins


class _Rule(BaseModel):
    block_on_outdated_branch: bool


class Gitea(RestHost):
    label = "Gitea"
    api_path = "/api/v1"

    @property
    def _repo(self) -> str:
        return f"/repos/{self.project}"

    def access(self) -> Access:
        return Access(login=self._login, can_write=self._repository().permissions.push)

    def open_pull_requests(self, target: str) -> list[PullRequest]:
        # Only newer releases can filter by target, and Gitea and Forgejo name that differently.
        query: Query = {"state": "open", "sort": "oldest", "limit": 50}
        pulls = self.api.pages("list the pull requests", f"{self._repo}/pulls", _Pull, query)
        return list({pull.number: pull.plain() for pull in pulls if pull.base.ref == target}.values())

    def pull_request(self, number: int) -> PullRequest:
        return self.api.get(f"read pull request {number}", f"{self._repo}/pulls/{number}").one(_Pull).plain()

    def head_ref(self, number: int) -> str:
        return f"refs/pull/{number}/head"

    def set_status(self, number: int, commit: str, context: str, state: StatusState, sentence: str, link: str) -> None:
        status = {"context": context, "state": state, "description": one_line(sentence, 255), "target_url": link}
        self.api.call(f"set {context}", "POST", f"{self._repo}/statuses/{commit}", status).one(Created)

    def _merge(self, number: int, head_commit: str, message: str) -> str:
        subject, body = subject_and_body(message)
        how = {
            "Do": self._repository().merge_style(),
            "head_commit_id": head_commit,
            "MergeTitleField": subject,
            "MergeMessageField": body,
        }
        try:
            self.api.call(f"merge pull request {number}", "POST", f"{self._repo}/pulls/{number}/merge", how)
        except HostError as error:
            if error.status == 405 and "try again later" in error.words.lower():
                sentence = f"{self.label} cannot merge it now: it is still looking for conflicts, or has found some."
                raise HostError(Trouble.UNAVAILABLE, sentence, status=405, retry_after=2) from None
            raise
        return self.pull_request(number).merge_commit

    def protection(self, branch: str) -> Protection:
        found = self.api.get(f"read the branch {branch}", f"{self._repo}/branches/{quote(branch)}").one(_Branch)
        if not found.protected:
            return Protection(tip=found.commit.id, pull_requests_only=False, required=frozenset(), up_to_date=False)
        patterns = (found.status_check_contexts or []) if found.enable_status_check else []
        required, remedy, note = frozenset(STATUSES).intersection(patterns), "", ""
        if any(fnmatchcase(status, pattern) for status in set(STATUSES) - required for pattern in patterns):
            remedy = "Require both by their whole names: a pattern is content with whichever status comes first."
        up_to_date = None
        if name := quote(found.effective_branch_protection_name, safe=""):
            rule = self.api.get("read the branch's protection", f"{self._repo}/branch_protections/{name}")
            up_to_date = rule.one(_Rule).block_on_outdated_branch
        else:
            note = f"{self.label} tells only a project's admins whether it blocks an outdated pull request."
        return Protection(
            tip=found.commit.id,
            pull_requests_only=not found.user_can_push,
            required=required,
            up_to_date=up_to_date,
            note=note,
            remedy=remedy,
        )

    def _repository(self) -> _Repository:
        return self.api.get(f"read the project {self.project}", self._repo).one(_Repository)

    def _headers(self, token: str) -> dict[str, str]:
        return {"Authorization": f"token {token}", "Accept": "application/json"}

    def _read_login(self) -> str:
        return self.api.get("name the token's user", "/user").one(_User).login

    def _comment(self, number: int, comment_id: int) -> Comment | None:
        reply = self.api.get("read its comment", f"{self._repo}/issues/comments/{comment_id}")
        if reply.status == 204:  # the id is that of an event, such as a push
            return None
        found = reply.one(_Comment)
        return found.plain() if found.pull_request_url.endswith(f"/{number}") else None

    def _comments(self, number: int) -> Iterable[Comment]:
        found = self.api.pages("list the comments", f"{self._repo}/issues/{number}/comments", _Comment, {})
        return (each.plain() for each in found)

    def _write_comment(self, number: int, text: str, comment_id: int | None) -> int:
        method, path = ("PATCH", f"comments/{comment_id}") if comment_id else ("POST", f"{number}/comments")
        return self.api.call("write a comment", method, f"{self._repo}/issues/{path}", {"body": text}).one(Created).id


class Forgejo(Gitea):
    label = "Forgejo"
