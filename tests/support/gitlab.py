"""A stand-in for GitLab, with one project and its fork. Its rules follow GitLab's manual and its source, chiefly
CreateCommitStatusService, the state machine of CommitStatus and PipelinesForMergeRequestFinder."""

import re

from tests.support.loopback import TOKEN, Loopback, Refusal, route

PROJECT, PARENT, FORK = "acme/data/shop.sql", 1, 2
HEAD, MERGED = "a" * 40, "b" * 40
_PROJECT = "/projects/{id}"
_REQUEST = _PROJECT + "/merge_requests/{iid}"


class FakeGitLab(Loopback):
    prefix = "/api/v4"
    kind, project = "gitlab", PROJECT
    # Descriptions from before 2026 lack these.
    undescribed = ("/user", _REQUEST + "/notes", _REQUEST + "/notes/{note}")

    def __init__(self, description=None):
        super().__init__(description)
        self.pulls, self.comments, self.pipelines, self.jobs, self.parents = {}, {}, [], [], {}
        self.settings = {
            "permissions": {"project_access": None, "group_access": {"access_level": 30}},
            "only_allow_merge_if_pipeline_succeeds": True,
            "merge_method": "merge",
            "squash_option": "default_off",
        }
        self.tip, self.branch = MERGED, {"protected": True, "can_push": False}
        self.writable, self.may_merge, self.commands_run = {PARENT}, True, []
        # Whether a merge was allowed after each status, which is when an automatic one would happen.
        self.green = []

    def is_let_in(self, headers):
        return headers["PRIVATE-TOKEN"] == TOKEN

    def next_page_headers(self, number):
        return {"X-Next-Page": number}

    def size_of_page(self, call):
        return 20 if call.path.endswith("/pipelines") else self.page

    def add_pull(self, target="main", source="project", author="ann-g", **more):
        number = len(self.pulls) + 1
        self.pulls[number] = {
            "iid": number,
            "title": "Fix",
            "description": None,
            "author": {"username": author},
            "state": "opened",
            "draft": False,
            "sha": HEAD,
            "source_branch": "fix",
            "source_project_id": {"project": PARENT, "fork": FORK, "deleted": None}[source],
            "target_branch": target,
            "target_project_id": PARENT,
            "merge_commit_sha": None,
            "squash_commit_sha": None,
            "web_url": f"https://gitlab.example.com/{PROJECT}/-/merge_requests/{number}",
        } | more
        return number

    def add_comment(self, number, author, body):
        key = max(self.comments, default=100) + 1
        self.comments[key] = {"id": key, "author": {"username": author}, "body": body, "noteable_iid": int(number)}
        return key

    def add_pipeline(self, ref, sha=HEAD, project=PARENT, parents=()):
        """One whose own jobs have all succeeded."""
        self.pipelines.append({"id": len(self.pipelines) + 1, "project_id": project, "sha": sha, "ref": ref})
        self.parents[sha] = list(parents)
        return len(self.pipelines)

    def shown(self, number):
        """The state and sentence of each status in the pipeline that the merge request heeds."""
        head = self._head_pipeline(self.pulls[number])
        return {job["name"]: (job["status"], job["description"]) for job in self.jobs if job["pipeline_id"] == head}

    def merge_status(self, number):
        states = {state for state, _ in self.shown(number).values()}
        if self._head_pipeline(self.pulls[number]) is None or states & {"failed", "canceled"}:
            return "ci_must_pass"
        return "ci_still_running" if "pending" in states else "mergeable"

    def _pipelines_of(self, pull):
        own = [each for each in self.pipelines if each["ref"].startswith(f"refs/merge-requests/{pull['iid']}/")]
        branch = (pull["source_project_id"], pull["source_branch"])
        return own[::-1] + [each for each in self.pipelines[::-1] if (each["project_id"], each["ref"]) == branch]

    def _head_pipeline(self, pull):
        fitting = (p for p in self._pipelines_of(pull) if pull["sha"] in (p["sha"], *self.parents[p["sha"]][1:]))
        return next((pipeline["id"] for pipeline in fitting), None)

    @route("GET", "/user")
    def _user(self, call):
        return {"username": "redline-bot"}

    @route("GET", _PROJECT)
    def _project(self, call, name):
        return _found({PROJECT: {"id": PARENT} | self.settings}, name)

    @route("GET", _PROJECT + "/repository/branches/{branch}")
    def _branch(self, call, name, branch):
        return {"name": branch, "commit": {"id": self.tip}} | self.branch

    @route("GET", _PROJECT + "/repository/commits/{sha}")
    def _commit(self, call, project, sha):
        return {"id": sha, "parent_ids": _found(self.parents, sha)}

    @route("GET", _PROJECT + "/merge_requests")
    def _requests(self, call, name):
        wanted = (call.query["state"], call.query["target_branch"])
        return [pull for pull in self.pulls.values() if (pull["state"], pull["target_branch"]) == wanted]

    @route("GET", _PROJECT + "/repository/commits/{sha}/merge_requests")
    def _requests_with(self, call, name, sha):
        return list(self.pulls.values())  # as if each had the commit in its history

    @route("GET", _REQUEST)
    def _request(self, call, name, number):
        return _found(self.pulls, int(number)) | {"detailed_merge_status": self.merge_status(int(number))}

    @route("GET", _REQUEST + "/pipelines")
    def _pipelines(self, call, name, number):
        return self._pipelines_of(self.pulls[int(number)])

    @route("GET", _PROJECT + "/repository/commits/{sha}/statuses")
    def _statuses(self, call, project, sha):
        return [job for job in self.jobs if job["sha"] == sha]  # as a release does that cannot filter by pipeline

    @route("POST", _PROJECT + "/statuses/{sha}")
    def _status(self, call, project, sha):
        asked, place = call.body, (int(project), sha, call.body["ref"])
        if int(project) not in self.writable:
            raise Refusal(403, "403 Forbidden")
        if len(asked["description"]) > 255:
            raise Refusal(400, {"description": ["is too long (maximum is 255 characters)"]})
        fitting = [p["id"] for p in self.pipelines if (p["project_id"], p["sha"], p["ref"]) == place]
        if "pipeline_id" in asked and asked["pipeline_id"] not in fitting:
            raise Refusal(404, "404 Pipeline for pipeline_id, sha and ref Not Found")
        pipeline = asked.get("pipeline_id") or max(fitting, default=0) or self.add_pipeline(place[2], sha, place[0])
        same = (pipeline, asked["name"], "pending")
        job = next((job for job in self.jobs if (job["pipeline_id"], job["name"], job["status"]) == same), None)
        if job and asked["state"] == "pending":
            raise Refusal(400, "Cannot transition status via :enqueue from :pending")
        if job is None:
            self.jobs.append(job := {"id": len(self.jobs) + 1, "pipeline_id": pipeline, "name": asked["name"]})
        job |= {"sha": sha, "status": asked["state"], "description": asked["description"]}
        job["target_url"] = asked.get("target_url")
        self.green.append(any(self.merge_status(number) == "mergeable" for number in self.pulls))
        return job

    @route("PUT", _REQUEST + "/merge")
    def _merge(self, call, name, number):
        pull = _found(self.pulls, int(number))
        if not self.may_merge:
            raise Refusal(401, "401 Unauthorized")
        if self.merge_status(int(number)) != "mergeable":
            raise Refusal(405, "405 Method Not Allowed")
        if call.body.get("sha", pull["sha"]) != pull["sha"]:
            raise Refusal(409, f"SHA does not match HEAD of source branch: {pull['sha']}")
        if self.settings["squash_option"] == "always" and not call.body.get("squash"):
            raise Refusal(422, "Branch cannot be merged")
        made = "squash_commit_sha" if call.body.get("squash") else None
        made = made if self.settings["merge_method"] == "ff" else "merge_commit_sha"
        pull |= {"state": "merged"} | ({made: MERGED} if made else {})
        return pull

    @route("GET", _REQUEST + "/notes")
    def _notes(self, call, name, number):
        notes = [each for each in self.comments.values() if each["noteable_iid"] == int(number)]
        return notes if call.query.get("sort") == "asc" else notes[::-1]

    @route("GET", _REQUEST + "/notes/{note}")
    def _note(self, call, name, number, key):
        return _found({each["id"]: each for each in self._notes(call, name, number)}, int(key))

    @route("POST", _REQUEST + "/notes")
    def _write_note(self, call, name, number):
        return self._edit_note(call, name, number, self.add_comment(number, "redline-bot", ""))

    @route("PUT", _REQUEST + "/notes/{note}")
    def _edit_note(self, call, name, number, key):
        self.commands_run += re.findall(r"(?m)^/\w+", call.body["body"].replace("\r", ""))
        self._note(call, name, number, key).update(call.body)
        return self.comments[int(key)]


def _found(things, key):
    if key not in things:
        raise Refusal(404, "404 Not found")
    return things[key]
