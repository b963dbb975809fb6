"""A stand-in for GitHub, with one project. Its rules are from GitHub's manual, and its shapes from the description."""

from tests.support.loopback import TOKEN, Loopback, Refusal, route

PROJECT = "acme/shop"
HEAD, MERGED, TRIAL = "a" * 40, "b" * 40, "c" * 40
_REPO = "/repos/{owner}/{repo}"
_DELETED = 404404


class FakeGitHub(Loopback):
    prefix = "/api/v3"
    kind, project = "github", PROJECT

    def __init__(self, description=None):
        super().__init__(description)
        self.pulls, self.comments, self.statuses, self.rules = {}, {}, [], []
        self.settings = {"permissions": {"admin": False, "pull": True, "push": True}}
        self.classic, self.is_admin, self.merged_by, self.tip = None, False, None, TRIAL

    def is_let_in(self, headers):
        return headers["Authorization"] == f"Bearer {TOKEN}" and headers["User-Agent"]

    def next_page_headers(self, number):
        return {"Link": f'<{self.url}/never-followed?page={number}>; rel="next"'}

    def as_sent(self, data):
        for pull in data if isinstance(data, list) else [data]:
            if "head" in pull and pull["head"]["repo"]["id"] == _DELETED:
                pull["head"] = pull["head"] | {"repo": None, "user": None}
        return data

    def add_pull(self, target="main", source="project", author="ann-g", **more):
        number, repo = len(self.pulls) + 1, {"project": 1, "fork": 2, "deleted": _DELETED}[source]
        self.pulls[number] = {
            "number": number,
            "title": "Fix",
            "body": None,
            "user": {"login": author},
            "state": "open",
            "merged_at": None,
            "draft": False,
            "head": {"ref": "fix", "sha": HEAD, "repo": {"id": repo}},
            "base": {"ref": target, "sha": TRIAL, "repo": {"id": 1}},
            "merge_commit_sha": TRIAL,
            "html_url": f"https://github.example.com/{PROJECT}/pull/{number}",
        } | more
        return number

    def add_comment(self, number, author, body):
        key = max(self.comments, default=100) + 1
        self.comments[key] = {"id": key, "user": {"login": author}, "body": body, "issue_url": f"/issues/{number}"}
        return key

    @route("GET", "/user")
    def _user(self, call):
        return {"login": "redline-bot"}

    @route("GET", _REPO)
    def _repository(self, call, *name):
        return _found({PROJECT: {"id": 1} | self.settings}, "/".join(name))

    @route("GET", _REPO + "/pulls")
    def _pulls(self, call, *_):
        wanted = (call.query["state"], call.query["base"])
        return [pull for pull in self.pulls.values() if (pull["state"], pull["base"]["ref"]) == wanted]

    @route("GET", _REPO + "/pulls/{number}")
    def _pull(self, call, owner, repo, number):
        return dict(_found(self.pulls, int(number)))

    @route("POST", _REPO + "/statuses/{sha}")
    def _status(self, call, owner, repo, sha):
        if len(call.body["description"]) > 140 or max(call.body["description"]) > "\uffff":
            raise Refusal(422, "Validation Failed")
        self.statuses.append(call.body | {"sha": sha})
        return {"id": len(self.statuses)}

    @route("PUT", _REPO + "/pulls/{number}/merge")
    def _merge(self, call, owner, repo, number):
        pull, classic = _found(self.pulls, int(number)), self.classic or {}
        if call.body.get("sha", pull["head"]["sha"]) != pull["head"]["sha"]:
            raise Refusal(409, "Head branch was modified. Review and try the merge again.")
        newest = {each["context"]: each["state"] for each in self.statuses}
        for context in classic.get("required_status_checks", {}).get("contexts", []):
            if newest.get(context) != "success":
                raise Refusal(405, f'Required status check "{context}" is expected.')
        if call.body["merge_method"] == "merge" and "required_linear_history" in classic:
            raise Refusal(405, "This branch must not contain merge commits.")
        pull |= {"state": "closed", "merged_at": "2026-01-01T00:00:00Z", "merge_commit_sha": MERGED}
        self.merged_by = call.body["merge_method"]
        return {"merged": True, "sha": MERGED}

    @route("GET", _REPO + "/branches/{branch}")
    def _branch(self, call, owner, repo, branch):
        checks = (self.classic or {}).get("required_status_checks", {})
        outline = {"contexts": checks.get("contexts", []), "checks": checks.get("checks", [])}
        outline["enforcement_level"] = "non_admins" if checks else "off"
        protection = {"enabled": self.classic is not None, "required_status_checks": outline}
        is_protected = bool(self.rules) or self.classic is not None
        return {"name": branch, "commit": {"sha": self.tip}, "protected": is_protected, "protection": protection}

    @route("GET", _REPO + "/branches/{branch}/protection")
    def _protection(self, call, *_):
        if not self.is_admin or self.classic is None:
            raise Refusal(404, "Not Found")
        return self.classic

    @route("GET", _REPO + "/rules/branches/{branch}")
    def _rules(self, call, *_):
        if isinstance(self.rules, Refusal):
            raise self.rules
        return self.rules

    @route("GET", _REPO + "/issues/comments/{id}")
    def _comment(self, call, owner, repo, key):
        return _found(self.comments, int(key))

    @route("PATCH", _REPO + "/issues/comments/{id}")
    def _edit_comment(self, call, owner, repo, key):
        _found(self.comments, int(key)).update(call.body)  # whoever may write may edit anyone's
        return self.comments[int(key)]

    @route("GET", _REPO + "/issues/{number}/comments")
    def _comments(self, call, owner, repo, number):
        return [each for each in self.comments.values() if each["issue_url"] == f"/issues/{number}"]

    @route("POST", _REPO + "/issues/{number}/comments")
    def _write_comment(self, call, owner, repo, number):
        if len(call.body["body"]) > 65_536:
            raise Refusal(422, "Validation Failed")
        return self.comments[self.add_comment(number, "redline-bot", call.body["body"])]


def classic(*contexts, strict=False, app=None):
    checks = [{"context": context, "app_id": app} for context in contexts]
    return {"required_status_checks": {"contexts": list(contexts), "checks": checks, "strict": strict}}


def _found(things, key):
    if key not in things:
        raise Refusal(404, "Not Found")
    return things[key]
