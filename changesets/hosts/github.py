"""GitHub: github.com, Enterprise Cloud on ghe.com, and Enterprise Server."""

import re
from collections.abc import Iterable
from urllib.parse import quote, urlsplit

from pydantic import BaseModel

from changesets.hosts.api import Query
from changesets.hosts.github_rules import Branch, BranchProtection, Rule, merge_methods, protection_of
from changesets.hosts.interface import Access, HostError, Protection, PullRequest, StatusState, Trouble
from changesets.hosts.rest import Comment, CommitId, Created, RestHost, WebAddress, one_line, subject_and_body

_WRONG_METHOD = re.compile("merge commits|squash merges|merge method", re.I)


class _User(BaseModel):
    login: str


class _Side(BaseModel):
    ref: str
    sha: CommitId
    repo: Created | None  # null once a fork is deleted, though the API's description denies it


class _Pull(BaseModel):
    number: int
    title: str
    body: str | None
    user: _User | None
    state: str
    merged_at: str | None
    draft: bool = False
    head: _Side
    base: _Side
    merge_commit_sha: CommitId | None = None  # a trial merge until it is merged
    html_url: WebAddress

    def plain(self) -> PullRequest:
        return PullRequest(
            number=self.number,
            title=self.title,
            description=self.body or "",
            author=self.user.login if self.user and self.user.login != "ghost" else "",
            state="merged" if self.merged_at else "open" if self.state == "open" else "closed",
            draft=self.draft,
            head_commit=self.head.sha,
            head_branch=self.head.ref,
            from_fork=self.head.repo is None or self.head.repo != self.base.repo,
            target_branch=self.base.ref,
            merge_commit=(self.merge_commit_sha or "") if self.merged_at else "",
            url=self.html_url,
        )


class _Comment(BaseModel):
    id: int
    user: _User | None
    body: str = ""
    issue_url: str

    def plain(self) -> Comment:
        return Comment(self.id, self.user.login if self.user else "", self.body)


class _Permissions(BaseModel):
    push: bool


class _Repository(BaseModel):
    id: int
    permissions: _Permissions | None = None
    # Not told to every token.
    allow_merge_commit: bool = True
    allow_squash_merge: bool = True
    allow_rebase_merge: bool = True


class _Merged(BaseModel):
    merged: bool
    sha: CommitId


class GitHub(RestHost):
    label = "GitHub"
    api_path = "/api/v3"
    public_url = "https://github.com"

    @classmethod
    def api_root(cls, url: str) -> str:
        name = (urlsplit(url).hostname or "").removeprefix("api.").removeprefix("www.")
        return f"https://api.{name}" if name == "github.com" or name.endswith(".ghe.com") else url + cls.api_path

    @property
    def _repo(self) -> str:
        return f"/repos/{self.project}"

    def access(self) -> Access:
        login, permissions = self._login, self._repository().permissions
        return Access(login=login, can_write=permissions.push if permissions else None)

    def open_pull_requests(self, target: str) -> list[PullRequest]:
        query: Query = {"state": "open", "base": target, "sort": "created", "direction": "asc", "per_page": 100}
        pulls = self.api.pages("list the pull requests", f"{self._repo}/pulls", _Pull, query)
        return list({pull.number: pull.plain() for pull in pulls if pull.base.ref == target}.values())

    def pull_request(self, number: int) -> PullRequest:
        return self.api.get(f"read pull request {number}", f"{self._repo}/pulls/{number}").one(_Pull).plain()

    def head_ref(self, number: int) -> str:
        return f"refs/pull/{number}/head"

    def set_status(self, number: int, commit: str, context: str, state: StatusState, sentence: str, link: str) -> None:
        status = {
            "context": context,
            "state": state,
            "description": one_line(sentence, 140),
            "target_url": link or None,
        }
        self.api.call(f"set {context}", "POST", f"{self._repo}/statuses/{commit}", status).one(Created)

    def protection(self, branch: str) -> Protection:
        path = f"{self._repo}/branches/{quote(branch, safe='')}"
        found, details = self.api.get(f"read the branch {branch}", path).one(Branch), None
        if found.has_classic_protection:
            try:
                details = self.api.get("read the branch's protection", f"{path}/protection").one(BranchProtection)
            except HostError as error:
                if error.kind not in (Trouble.FORBIDDEN, Trouble.NOT_FOUND):
                    raise
        return protection_of(found, details, self._rules(branch))

    def _merge(self, number: int, head_commit: str, message: str) -> str:
        project, (subject, body) = self._repository(), subject_and_body(message)
        offered = {
            "merge": project.allow_merge_commit,
            "squash": project.allow_squash_merge,
            "rebase": project.allow_rebase_merge,
        }
        rules = self._rules(self.pull_request(number).target_branch) or []
        methods = [method for method in merge_methods(rules) if offered[method]] or ["merge"]
        while True:
            how = {"sha": head_commit, "merge_method": methods.pop(0), "commit_title": subject, "commit_message": body}
            try:
                reply = self.api.call(f"merge pull request {number}", "PUT", f"{self._repo}/pulls/{number}/merge", how)
            except HostError as error:
                # Whether classic protection wants a linear history is told only to admins.
                if not (methods and error.status == 405 and _WRONG_METHOD.search(error.words)):
                    raise
            else:
                merged = reply.one(_Merged)
                return merged.sha if merged.merged else ""

    def _rules(self, branch: str) -> list[Rule] | None:
        """Those of every active ruleset, or None if the token may not read them."""
        path = f"{self._repo}/rules/branches/{quote(branch, safe='')}"
        try:
            return list(self.api.pages("read the branch's rules", path, Rule, {"per_page": 100}))
        except HostError as error:
            # Neither an older Enterprise Server nor a private project on the free plan has rulesets.
            if error.kind is Trouble.NOT_FOUND or "Upgrade to GitHub" in error.words:
                return []
            if error.kind is Trouble.FORBIDDEN:
                return None
            raise

    def _repository(self) -> _Repository:
        return self.api.get(f"read the project {self.project}", self._repo).one(_Repository)

    def _headers(self, token: str) -> dict[str, str]:
        accepted = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        return {"Authorization": f"Bearer {token}", **accepted}

    def _read_login(self) -> str:
        return self.api.get("name the token's user", "/user").one(_User).login

    def _comment(self, number: int, comment_id: int) -> Comment | None:
        found = self.api.get("read its comment", f"{self._repo}/issues/comments/{comment_id}").one(_Comment)
        return found.plain() if found.issue_url.endswith(f"/{number}") else None

    def _comments(self, number: int) -> Iterable[Comment]:
        path = f"{self._repo}/issues/{number}/comments"
        return (each.plain() for each in self.api.pages("list the comments", path, _Comment, {"per_page": 100}))

    def _write_comment(self, number: int, text: str, comment_id: int | None) -> int:
        method, path = ("PATCH", f"comments/{comment_id}") if comment_id else ("POST", f"{number}/comments")
        return self.api.call("write a comment", method, f"{self._repo}/issues/{path}", {"body": text}).one(Created).id
