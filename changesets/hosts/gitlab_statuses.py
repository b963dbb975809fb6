"""On GitLab a status is a job in a pipeline, and a merge request heeds one pipeline alone."""

from dataclasses import dataclass, replace

from pydantic import BaseModel

from changesets.hosts.api import Api
from changesets.hosts.interface import STATUSES, HostError, StatusState, Trouble
from changesets.hosts.rest import CommitId, one_line

_STATES = {"pending": "pending", "success": "success", "failure": "failed"}


class _Pipeline(BaseModel):
    id: int
    project_id: int
    sha: CommitId
    ref: str


class _Commit(BaseModel):
    parent_ids: list[str]


class _Job(BaseModel):
    id: int
    name: str
    status: str
    description: str | None = None
    target_url: str | None = None
    pipeline_id: int


@dataclass(frozen=True)
class Place:
    project: int
    commit: str
    ref: str
    pipeline: int | None  # without one, GitLab makes one


class Statuses:
    def __init__(self, api: Api, merge_request_path: str, project: int) -> None:
        self._api, self._path, self._project = api, merge_request_path, project

    def heeded_pipeline(self) -> str:
        return next((str(each.id) for each in self._pipelines()), "")

    def place_of(self, commit: str, source_project: int | None, source_branch: str) -> Place:
        for each in self._pipelines():
            if each.sha == commit or commit in self._merged_by(each):
                return Place(each.project_id, each.sha, each.ref, each.id)
        if source_project is None:
            raise HostError(
                Trouble.NO_PLACE, "The merge request's fork is deleted, so GitLab has no place for a status."
            )
        return Place(source_project, commit, source_branch, None)

    def put(self, place: Place, context: str, state: StatusState, sentence: str, link: str) -> None:
        try:
            self._put(place, context, _STATES[state], one_line(sentence, 255), link)
        except HostError as error:
            if place.project != self._project and error.kind in (Trouble.FORBIDDEN, Trouble.NOT_FOUND):
                sentence = (
                    "GitLab keeps this merge request's statuses in its fork, where the token's user may not write. "
                    "Run its pipeline in the parent project, or make that user a Developer of the fork."
                )
                raise HostError(Trouble.NO_PLACE, sentence, status=error.status) from None
            if error.status == 409:  # another status of the commit is being written
                raise HostError(Trouble.UNAVAILABLE, str(error), status=409, retry_after=2) from None
            raise

    def _put(self, place: Place, context: str, state: str, sentence: str, link: str) -> None:
        jobs = self._jobs(place)
        if state == "success":
            # With one of the two missing, the pipeline would succeed.
            for other in sorted(set(STATUSES) - {context, *jobs}):
                place = self._post(place, other, "pending", "Redline has not reported this yet.", link)
        if now := jobs.get(context):
            if (now.status, now.description or "", now.target_url or "") == (state, sentence, link):
                return
            if state == "pending" and now.status in ("pending", "running"):
                # Neither can become pending. Once the job has ended, a new one takes its place.
                self._post(place, context, "canceled", sentence, link)
        self._post(place, context, state, sentence, link)

    def _pipelines(self) -> list[_Pipeline]:
        """The first page. GitLab heeds the merge request's own before its branch's, the newest first."""
        return self._api.get("list the pipelines", f"{self._path}/pipelines").each(_Pipeline)

    def _merged_by(self, pipeline: _Pipeline) -> list[str]:
        """A merged results pipeline runs on a trial merge, whose second parent is the head that it is for."""
        if not (pipeline.ref.startswith("refs/merge-requests/") and pipeline.ref.endswith(("/merge", "/train"))):
            return []
        path = f"/projects/{pipeline.project_id}/repository/commits/{pipeline.sha}"
        try:
            return self._api.get("read a pipeline's commit", path).one(_Commit).parent_ids[1:]
        except HostError as error:
            if error.kind is not Trouble.NOT_FOUND:
                raise
            return []

    def _jobs(self, place: Place) -> dict[str, _Job]:
        """The newest of each name."""
        if place.pipeline is None:
            return {}
        path = f"/projects/{place.project}/repository/commits/{place.commit}/statuses"
        jobs = self._api.pages("list the statuses", path, _Job, {"pipeline_id": place.pipeline, "per_page": 100})
        return {job.name: job for job in sorted(jobs, key=lambda job: job.id) if job.pipeline_id == place.pipeline}

    def _post(self, place: Place, name: str, state: str, sentence: str, link: str) -> Place:
        job = {"name": name, "state": state, "description": sentence, "ref": place.ref}
        optional = {"target_url": link, "pipeline_id": place.pipeline}
        body = job | {key: value for key, value in optional.items() if value}
        made = self._api.call(f"set {name}", "POST", f"/projects/{place.project}/statuses/{place.commit}", body)
        return replace(place, pipeline=made.one(_Job).pipeline_id)
