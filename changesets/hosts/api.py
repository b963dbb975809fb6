"""Calls to a host's REST API, bounded in time and size.

The token goes to one address. No redirect is followed, and pages are asked for by number, never by a reply's link.
"""

import json
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from changesets.hosts.failures import error_of_reply
from changesets.hosts.interface import HostError, Trouble
from gates.common.network import why_unreachable
from gates.release import RELEASE

SECONDS = 20.0
MOST_BYTES = 64 * 2**20
MOST_PAGES = 100

Shape = TypeVar("Shape", bound=BaseModel)
Query = Mapping[str, str | int]

# Reading them takes longer than most calls.
_certificates = cache(httpx.create_ssl_context)


@dataclass(frozen=True)
class Reply:
    label: str
    status: int
    headers: httpx.Headers
    data: Any

    def one(self, shape: type[Shape]) -> Shape:
        return self._read(shape, self.data)

    def each(self, shape: type[Shape]) -> list[Shape]:
        if not isinstance(self.data, list):
            raise self._unreadable("a list")
        return [self._read(shape, item) for item in self.data]

    def _read(self, shape: type[Shape], data: object) -> Shape:
        try:
            return shape.model_validate(data)
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"]))
            raise self._unreadable(f"a usable '{field}'" if field else "a JSON object") from None

    def _unreadable(self, lacking: str) -> HostError:
        sentence = (
            f"The reply lacks {lacking}, so it is not what {self.label} sends. Check the host's kind and address."
        )
        return HostError(Trouble.UNREADABLE, sentence)


class Api:
    """For one thread. `doing` names a call in its errors, and reads on from "asked to"."""

    def __init__(self, label: str, root: str, token: str, headers: Mapping[str, str], seconds: float) -> None:
        self._label, self._root, self._token, self._seconds = label, root, token, seconds
        headers = {"User-Agent": f"Redline/{RELEASE}", **headers}
        self._client = httpx.Client(headers=headers, timeout=seconds, verify=_certificates())
        self._socket: socket.socket | None = None
        self._late = threading.Event()

    def close(self) -> None:
        self._client.close()
        self._watch(None)

    def get(self, doing: str, path: str, query: Query | None = None) -> Reply:
        return self.call(doing, "GET", path, query=query)

    def pages(self, doing: str, path: str, shape: type[Shape], query: Query) -> Iterator[Shape]:
        for page in range(1, MOST_PAGES + 1):
            reply = self.get(doing, path, {**query, "page": page})
            items = reply.each(shape)
            yield from items
            if not items or not ('rel="next"' in reply.headers.get("link", "") or reply.headers.get("x-next-page")):
                return
        raise HostError(Trouble.UNREADABLE, f"{self._label} gave over {MOST_PAGES} pages when asked to {doing}.")

    def call(self, doing: str, method: str, path: str, body: object = None, query: Query | None = None) -> Reply:
        url, trace = self._root + path, {"trace": self._trace}
        try:
            with self._deadline(), self._client.stream(method, url, params=query, json=body, extensions=trace) as reply:
                data = self._json_of(reply, doing)
        except (httpx.HTTPError, OSError) as error:
            if self._late.is_set() or isinstance(error, httpx.TimeoutException):
                sentence = f"{self._label} did not answer within {self._seconds:g} s when asked to {doing}."
                raise HostError(Trouble.TIMED_OUT, sentence) from None
            cause = "the proxy refused the call" if isinstance(error, httpx.ProxyError) else why_unreachable(error)
            raise HostError(Trouble.UNAVAILABLE, f"{self._label} cannot be reached: {cause}.") from None
        if not reply.is_success:
            raise error_of_reply(self._label, doing, reply.status_code, reply.headers, data, self._token)
        return Reply(self._label, reply.status_code, reply.headers, data)

    def _json_of(self, reply: httpx.Response, doing: str) -> object:
        content = bytearray()
        for chunk in reply.iter_bytes():
            content += chunk
            if len(content) > MOST_BYTES:
                sentence = f"{self._label} sent over {MOST_BYTES // 2**20} MiB when asked to {doing}."
                raise HostError(Trouble.UNREADABLE, sentence)
        if self._late.is_set():  # a body of no stated length just seems to end
            raise TimeoutError
        try:
            return json.loads(content)
        except (ValueError, RecursionError):
            return None

    @contextmanager
    def _deadline(self) -> Iterator[None]:
        """httpx times each read alone, so a reply that drips would never time out."""
        self._late.clear()
        timer = threading.Timer(self._seconds, self._cut_off)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def _cut_off(self) -> None:
        self._late.set()
        if connection := self._socket:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            # A copy, since TLS takes the original over.
            self._watch(details["return_value"].get_extra_info("socket").dup())
            if self._late.is_set():  # looking the name up took all the time
                self._cut_off()

    def _watch(self, connection: socket.socket | None) -> None:
        earlier, self._socket = self._socket, connection
        if earlier:
            earlier.close()
