"""What the hosts' clients share."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar

from pydantic import BaseModel, StringConstraints

from changesets.hosts.api import SECONDS, Api
from changesets.hosts.interface import Host, HostError, Trouble

# These go on to git and into links.
CommitId = Annotated[str, StringConstraints(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64}|)$")]
WebAddress = Annotated[str, StringConstraints(pattern=r"^https?://")]

# The token's user may write other comments too, so Redline's starts with this, which no host shows.
MARK = "<!-- redline -->"
_LONGEST_COMMENT = 65_536


class Created(BaseModel):
    id: int


@dataclass(frozen=True)
class Comment:
    id: int
    author: str
    body: str


class RestHost(Host):
    # What may follow the host's address, if it was copied from the API's manual.
    api_path: ClassVar[str]
    public_url: ClassVar[str] = ""
    nests_projects: ClassVar[bool] = False

    def __init__(self, url: str, project: str, token: str, seconds: float = SECONDS) -> None:
        self.project = project
        self.api = Api(self.label, self.api_root(url), token, self._headers(token), seconds)

    @classmethod
    def api_root(cls, url: str) -> str:
        return url + cls.api_path

    def close(self) -> None:
        self.api.close()

    def merge(self, number: int, head_commit: str, message: str) -> str:
        if not head_commit:  # a host would take that for "whatever its head is"
            raise HostError(Trouble.REFUSED, "Only a named commit is merged.")
        if commit := self._merge(number, head_commit, message):
            return commit
        raise HostError(Trouble.UNREADABLE, f"{self.label} took the request to merge, but does not show it as merged.")

    def put_comment(self, number: int, body: str, known_id: int | None = None) -> int:
        text = f"{MARK}\n{body}".rstrip()
        if len(text) > _LONGEST_COMMENT:
            ending = "\n\n*Cut short. The change set has the rest.*"
            text = text[: _LONGEST_COMMENT - len(ending)] + ending
        own = self._own_comment(number, known_id)
        if own and own.body == text:
            return own.id
        return self._write_comment(number, text, own.id if own else None)

    def _own_comment(self, number: int, known_id: int | None) -> Comment | None:
        """A known id is checked too: it may stem from another project, and a token may be able to edit anyone's."""
        try:
            if known_id and (known := self._comment(number, known_id)) and self._is_own(known):
                return known
        except HostError as error:
            if error.kind is not Trouble.NOT_FOUND:
                raise
        return next(filter(self._is_own, self._comments(number)), None)

    def _is_own(self, comment: Comment) -> bool:
        return comment.body.startswith(MARK) and comment.author == self._login

    @cached_property
    def _login(self) -> str:
        try:
            return self._read_login()
        except HostError as error:
            if error.kind is not Trouble.NOT_FOUND:
                raise
            sentence = f"{self.label}'s API is not at that address. Check the kind, and give the host's front page."
            raise HostError(Trouble.REFUSED, sentence, status=error.status) from None

    @abstractmethod
    def _headers(self, token: str) -> dict[str, str]: ...

    @abstractmethod
    def _read_login(self) -> str: ...

    @abstractmethod
    def _merge(self, number: int, head_commit: str, message: str) -> str:
        """The merge commit, or nothing if the host does not name one."""

    @abstractmethod
    def _comment(self, number: int, comment_id: int) -> Comment | None:
        """None if it is not on this pull request."""

    @abstractmethod
    def _comments(self, number: int) -> Iterable[Comment]:
        """Oldest first."""

    @abstractmethod
    def _write_comment(self, number: int, text: str, comment_id: int | None) -> int: ...


def one_line(sentence: str, longest: int) -> str:
    """GitHub refuses a status with a character beyond U+FFFF, and so do some databases under the others."""
    plain = "".join(letter if letter.isprintable() and letter <= "\uffff" else " " for letter in sentence)
    line = " ".join(plain.split())
    return line if len(line) <= longest else line[: longest - 1] + "…"


def subject_and_body(message: str) -> tuple[str, str]:
    subject, _, body = message.strip().partition("\n")
    return subject, body.strip()
