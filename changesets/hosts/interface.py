"""What Redline asks of a git host, in words that hold for all of them. A merge request is a pull request here."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, Literal, Self

from gates.errors import PlainError

GATES_STATUS = "redline/gates"
APPROVAL_STATUS = "redline/approval"
STATUSES = (GATES_STATUS, APPROVAL_STATUS)

PullState = Literal["open", "closed", "merged"]
StatusState = Literal["pending", "success", "failure"]


class Trouble(StrEnum):
    UNAUTHORISED = "unauthorised"
    FORBIDDEN = "forbidden"
    NOT_FOUND = "not_found"
    REFUSED = "refused"
    NO_PLACE = "no_place"  # for this pull request's statuses, whatever they say
    RATE_LIMITED = "rate_limited"
    UNAVAILABLE = "unavailable"
    TIMED_OUT = "timed_out"
    UNREADABLE = "unreadable"


class HostError(PlainError):
    """Its sentence may be shown, and never holds the token. After the last three kinds a write may have happened."""

    def __init__(
        self, kind: Trouble, sentence: str, *, status: int = 0, retry_after: int | None = None, words: str = ""
    ) -> None:
        super().__init__(sentence)
        self.kind = kind
        self.status = status  # HTTP's, if there was a reply
        self.retry_after = retry_after  # seconds; a rate limit always has it
        self.words = words  # the host's own, which the sentence quotes

    @property
    def is_passing(self) -> bool:
        """Whether the same call may work later, with nobody mending anything."""
        return self.kind in (Trouble.RATE_LIMITED, Trouble.UNAVAILABLE, Trouble.TIMED_OUT, Trouble.UNREADABLE)


@dataclass(frozen=True, kw_only=True)
class PullRequest:
    number: int
    title: str
    description: str
    author: str  # a login; empty if that user is gone
    state: PullState
    draft: bool
    head_commit: str  # empty while the host does not know it
    head_branch: str  # in a fork this is the fork's name for it, which says nothing about the project's own branches
    from_fork: bool
    target_branch: str
    merge_commit: str  # where the merge left the target; empty until it is merged
    url: str
    # When this changes, its head has lost its statuses and both must be set again. GitLab keeps them in a pipeline.
    statuses_in: str = ""


@dataclass(frozen=True, kw_only=True)
class Protection:
    """What the host asks of a branch. None means that it would not tell, and `note` then says why."""

    tip: str  # the branch's commit
    pull_requests_only: bool | None  # whether it refuses a push, unless from someone who may bypass its rules
    required: frozenset[str] | None  # those of STATUSES without which it refuses a merge
    up_to_date: bool | None  # whether a pull request must hold the branch's newest commit
    note: str = ""
    remedy: str = ""  # how to require the statuses, where that is not as one would guess
    caveat: str = ""  # why a required status may not work as its admin expects


@dataclass(frozen=True, kw_only=True)
class Access:
    login: str
    can_write: bool | None  # by the user's role in the project, if the host tells it; the token's scopes may allow less


class Host(ABC):
    """One project on one host; get one from `registry.connect`. A call that fails raises HostError, and nothing waits
    or tries again. As a context manager it closes its connections."""

    label: ClassVar[str]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def access(self) -> Access:
        """Whose the token is. Fails unless it can read the project."""

    @abstractmethod
    def open_pull_requests(self, target: str) -> list[PullRequest]:
        """Every page, or an error. One that closes meanwhile shifts the pages, so ask about any that is missing."""

    @abstractmethod
    def pull_request(self, number: int) -> PullRequest: ...

    @abstractmethod
    def head_ref(self, number: int) -> str:
        """The ref in the project's repository that holds its head, also for a fork. It can lag behind a push."""

    @abstractmethod
    def set_status(self, number: int, commit: str, context: str, state: StatusState, sentence: str, link: str) -> None:
        """On a commit that is or was this pull request's head. The sentence is cut to the host's limit."""

    @abstractmethod
    def put_comment(self, number: int, body: str, known_id: int | None = None) -> int:
        """Edits Redline's own comment, or writes it if there is none, and gives its id. `body` is Markdown."""

    @abstractmethod
    def merge(self, number: int, head_commit: str, message: str) -> str:
        """Merges only if that is still its head, in a way that the project allows, and gives the merge commit."""

    @abstractmethod
    def protection(self, branch: str) -> Protection: ...
