"""GitLab: gitlab.com and self-managed. Its statuses are in `gitlab_statuses.py`."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from pydantic import BaseModel

from changesets.hosts.api import Query
from changesets.hosts.gitlab_statuses import Statuses
from changesets.hosts.interface import STATUSES, Access, HostError, Protection, PullRequest, StatusState, Trouble
from changesets.hosts.rest import Comment, CommitId, Created, RestHost, WebAddress

_DEVELOPER = 30
# Reasons for not merging that pass by themselves. A pipeline takes a moment to notice a status.
_NOT_YET = ("checking", "unchecked", "preparing", "approvals_syncing", "ci_still_running")


class _User(BaseModel):
    username: str


class _MergeRequest(BaseModel):
    iid: int
    title: str
    description: str | None
    author: _User | None
    state: str
    draft: bool = False
    sha: CommitId | None
    source_branch: str
    source_project_id: int | None  # null once a fork is deleted
    target_branch: str
    target_project_id: int
    merge_commit_sha: CommitId | None = None
    squash_commit_sha: CommitId | None = None
    detailed_merge_status: str = ""
    web_url: WebAddress

    def plain(self, statuses_in: str = "") -> PullRequest:
        merged = self.state == "merged"
        return PullRequest(
            number=self.iid,
            title=self.title,
            description=self.description or "",
            author=self.author.username if self.author and self.author.username != "ghost" else "",
            # It is "locked" while it is being merged.
            state="merged" if merged else "open" if self.state in ("opened", "locked") else "closed",
            draft=self.draft,
            head_commit=self.sha or "",
            head_branch=self.source_branch,
            from_fork=self.source_project_id != self.target_project_id,
            target_branch=self.target_branch,
            # A fast-forward makes no merge commit.
            merge_commit=(self.merge_commit_sha or self.squash_commit_sha or self.sha or "") if merged else "",
            url=self.web_url,
            statuses_in=statuses_in,
        )


class _Note(BaseModel):
    id: int
    author: _User | None
    body: str

    def plain(self) -> Comment:
        return Comment(self.id, self.author.username if self.author else "", self.body)


class _Role(BaseModel):
    access_level: int


class _Project(BaseModel):
    id: int
    permissions: dict[str, _Role | None] = {}
    only_allow_merge_if_pipeline_succeeds: bool | None = None
    merge_method: str | None = None
    squash_option: str | None = None


class _Commit(BaseModel):
    id: CommitId


class _Branch(BaseModel):
    commit: _Commit
    protected: bool
    can_push: bool


class GitLab(RestHost):
    label = "GitLab"
    api_path = "/api/v4"
    public_url = "https://gitlab.com"
    nests_projects = True

    @property
    def _path(self) -> str:
        return f"/projects/{quote(self.project, safe='')}"

    def access(self) -> Access:
        # A role that comes from an invited group is not always listed.
        login, levels = self._login, [role.access_level for role in self._project().permissions.values() if role]
        return Access(login=login, can_write=max(levels) >= _DEVELOPER if levels else None)

    def open_pull_requests(self, target: str) -> list[PullRequest]:
        query: Query = {"state": "opened", "target_branch": target, "sort": "asc", "per_page": 50}
        found = self.api.pages("list the merge requests", f"{self._path}/merge_requests", _MergeRequest, query)
        return list({each.iid: self._plain(each) for each in found if each.target_branch == target}.values())

    def pull_request(self, number: int) -> PullRequest:
        return self._plain(self._merge_request(number))

    def head_ref(self, number: int) -> str:
        return f"refs/merge-requests/{number}/head"

    def set_status(self, number: int, commit: str, context: str, state: StatusState, sentence: str, link: str) -> None:
        request, refusal = self._merge_request(number), None
        for each in [request, *self._twins(request, commit)]:
            try:
                statuses = self._statuses(each)
                place = statuses.place_of(commit, each.source_project_id, each.source_branch)
                statuses.put(place, context, state, sentence, link)
            except HostError as error:
                # A fork that takes no status must not keep it from the others.
                if error.kind is not Trouble.NO_PLACE:
                    raise
                refusal = error if each is request else refusal
        if refusal:
            raise refusal

    def protection(self, branch: str) -> Protection:
        path = f"{self._path}/repository/branches/{quote(branch, safe='')}"
        project, found = self._project(), self.api.get(f"read the branch {branch}", path).one(_Branch)
        tip, only_merges = found.commit.id, found.protected and not found.can_push
        if project.merge_method is None:
            note = "GitLab does not show the project's merge settings to the token's user."
            return Protection(tip=tip, pull_requests_only=only_merges, required=None, up_to_date=None, note=note)
        waits = project.only_allow_merge_if_pipeline_succeeds
        caveat = (
            "GitLab requires a pipeline, not a named status. One that Redline has not joined yet, "
            "or may not join because it is a fork's, can allow a merge alone."
        )
        return Protection(
            tip=tip,
            pull_requests_only=only_merges,
            required=frozenset(STATUSES if waits else ()),
            up_to_date=project.merge_method != "merge",
            remedy='Turn on "Pipelines must succeed" in the settings for merge requests.',
            caveat=caveat if waits else "",
        )

    def _merge(self, number: int, head_commit: str, message: str) -> str:
        how: dict[str, object] = {"sha": head_commit, "merge_commit_message": message, "squash_commit_message": message}
        if self._project().squash_option == "always":
            how["squash"] = True
        path = f"{self._path}/merge_requests/{number}/merge"
        try:
            return self.api.call(f"merge !{number}", "PUT", path, how).one(_MergeRequest).plain().merge_commit
        except HostError as error:
            if error.status == 401:  # the token worked a moment ago
                sentence = "GitLab does not let the token's user merge into this branch. Allow that in its protection."
                raise HostError(Trouble.FORBIDDEN, sentence, status=401) from None
            if error.status in (405, 406, 422):  # these give no reason
                raise self._why_not_merged(number, error) from None
            raise

    def _why_not_merged(self, number: int, error: HostError) -> HostError:
        reason = self._merge_request(number).detailed_merge_status
        if reason == "mergeable" or not re.fullmatch("[a-z_]{1,60}", reason):
            return error
        sentence = f"GitLab will not merge !{number} now. Its reason is {reason}."
        if reason in _NOT_YET:
            return HostError(Trouble.UNAVAILABLE, sentence, status=error.status, retry_after=5)
        return HostError(Trouble.REFUSED, sentence, status=error.status)

    def _twins(self, request: _MergeRequest, commit: str) -> list[_MergeRequest]:
        """The others that would bring this commit to the same branch. Each heeds a pipeline of its own."""
        path = f"{self._path}/repository/commits/{commit}/merge_requests"
        found = self.api.pages("list the commit's merge requests", path, _MergeRequest, {"per_page": 50})
        alike = ("opened", commit, request.target_branch)
        return [
            each for each in found if (each.state, each.sha, each.target_branch) == alike and each.iid != request.iid
        ]

    def _plain(self, request: _MergeRequest) -> PullRequest:
        return request.plain(self._statuses(request).heeded_pipeline() if request.state == "opened" else "")

    def _statuses(self, request: _MergeRequest) -> Statuses:
        return Statuses(self.api, f"{self._path}/merge_requests/{request.iid}", request.target_project_id)

    def _merge_request(self, number: int) -> _MergeRequest:
        return self.api.get(f"read merge request !{number}", f"{self._path}/merge_requests/{number}").one(_MergeRequest)

    def _project(self) -> _Project:
        return self.api.get(f"read the project {self.project}", self._path).one(_Project)

    def _headers(self, token: str) -> dict[str, str]:
        return {"PRIVATE-TOKEN": token, "Accept": "application/json"}

    def _read_login(self) -> str:
        return self.api.get("name the token's user", "/user").one(_User).username

    def put_comment(self, number: int, body: str, known_id: int | None = None) -> int:
        # GitLab would run a line such as "/merge" as a command of the token's user.
        return super().put_comment(number, re.sub("(?m)^/", " /", body.replace("\r", "")), known_id)

    def _comment(self, number: int, comment_id: int) -> Comment | None:
        path = f"{self._path}/merge_requests/{number}/notes/{comment_id}"
        return self.api.get("read its comment", path).one(_Note).plain()

    def _comments(self, number: int) -> Iterable[Comment]:
        path = f"{self._path}/merge_requests/{number}/notes"
        notes = self.api.pages("list the comments", path, _Note, {"sort": "asc", "per_page": 100})
        return (note.plain() for note in notes)

    def _write_comment(self, number: int, text: str, comment_id: int | None) -> int:
        path = f"{self._path}/merge_requests/{number}/notes"
        method, path = ("PUT", f"{path}/{comment_id}") if comment_id else ("POST", path)
        return self.api.call("write a comment", method, path, {"body": text}).one(Created).id
