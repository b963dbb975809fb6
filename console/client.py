"""Calls to a server's API. Nothing that this imports may load Django, sqlglot or DuckDB."""

import json
import os
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from changesets.addresses import url_fault
from gates.errors import PlainError
from gates.release import RELEASE

_PATIENCE = httpx.Timeout(180, connect=10)
_RATE_LIMIT_TRIES = 3
_OUTAGE_SECONDS = 30


class Unavailable(PlainError):
    """The server is down or busy, and may come back."""


class Refused(PlainError):
    """The server understood, and said no."""

    def __init__(self, answer: dict[str, Any]) -> None:
        super().__init__(answer["sentence"])
        self.answer = answer


def login_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "redline" / "login.json"


def segment(text: str) -> str:
    """User's text as one part of a path, whatever it holds."""
    if not text.strip(".") or "/" in text:
        raise PlainError(f"'{text}' is not a valid id or name.")
    return quote(text, safe="", errors="replace")


def saved_address() -> tuple[str, str]:
    """The server and the token: from RL_URL and RL_TOKEN, or from what `rl login` saved."""
    url, token = os.environ.get("RL_URL", "").strip(), os.environ.get("RL_TOKEN", "").strip()
    if not (url and token):
        saved_url, saved_token = _saved_login()
        url = url or saved_url
        # A saved token goes only to the server that it was saved for.
        token = token or (saved_token if url.rstrip("/") == saved_url else "")
    if not url:
        raise PlainError("No server is set: run rl login, or set RL_URL and RL_TOKEN.")
    if not token:
        raise PlainError("No token is set for this server: run rl login, or set RL_TOKEN.")
    return url, token


class ApiClient:
    def __init__(self, url: str, token: str) -> None:
        self.url = url.strip().rstrip("/")
        token = token.strip()
        if not (token.isascii() and token.isprintable()):
            raise PlainError("The token holds characters that no token has.")
        try:
            address = httpx.URL("" if url_fault(self.url) else self.url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host or address.userinfo:
            raise PlainError("The server's address must look like https://redline.example.com.")
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {token}", "User-Agent": f"rl/{RELEASE}"},
            timeout=_PATIENCE,
            # Loading certificates is most of the cost of a call, and redirects are never followed.
            verify=address.scheme == "https",
            trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),
        )

    def get(self, path: str, **parameters: str | int | None) -> dict[str, Any]:
        given = {name: value for name, value in parameters.items() if value is not None}
        return self._answer(self._send("GET", path, params=given))

    def post(self, path: str, **request: Any) -> dict[str, Any]:
        """Raises `Refused` where the server says no."""
        response = self._send("POST", path, **request)
        document = _document(response)
        if document.get("error") == "refused":
            raise Refused(document)
        return self._answer(response)

    def wait_until_settled(self, path: str, report: dict[str, Any], seconds: float) -> dict[str, Any]:
        """Asks again for a report while any of it runs. It rides out a restart of the server."""
        pause, answered = 0.05, time.monotonic()
        deadline = answered + seconds
        while not report["verdict"]["settled"] and time.monotonic() < deadline:
            time.sleep(pause)
            pause = min(pause * 1.15, 1)
            try:
                report, answered = self.get(path), time.monotonic()
            except Unavailable:
                if time.monotonic() > min(answered + _OUTAGE_SECONDS, deadline):
                    raise
        return report

    def close(self) -> None:
        self._http.close()

    def _send(self, method: str, path: str, **request: Any) -> httpx.Response:
        tries = 0
        while True:
            try:
                response = self._http.request(method, path, **request)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                cause = " (its certificate is not trusted)" if "CERTIFICATE" in str(error) else ""
                raise Unavailable(f"The server at {self.url} cannot be reached{cause}.") from None
            except httpx.HTTPError:
                raise Unavailable(f"The server at {self.url} broke off before it answered.") from None
            except UnicodeError:
                raise PlainError("An argument holds bytes that are not UTF-8 text.") from None
            tries += 1
            wait = response.headers.get("Retry-After", "")
            if response.status_code != 429 or not wait.isdecimal() or tries == _RATE_LIMIT_TRIES:
                return response
            time.sleep(min(int(wait), 60))

    def _answer(self, response: httpx.Response) -> dict[str, Any]:
        document = _document(response)
        if response.is_success and "schema_version" in document:
            return document
        fault = Unavailable if response.status_code in (502, 503, 504) else PlainError
        raise fault(str(document.get("sentence") or self._puzzle(response)))

    def _puzzle(self, response: httpx.Response) -> str:
        if response.is_server_error:
            return f"The server at {self.url} had a fault (HTTP {response.status_code})."
        if response.is_redirect and response.headers.get("Location", "").startswith(f"https://{response.url.host}"):
            return f"{self.url} redirects, and a token is not sent on: check that the address starts with https://."
        return f"{self.url} did not answer as a Redline server does (HTTP {response.status_code})."


def _document(response: httpx.Response) -> dict[str, Any]:
    try:
        document = response.json()
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}


def _saved_login() -> tuple[str, str]:
    try:
        saved = json.loads(login_file().read_text())
        return str(saved["url"]), str(saved["token"])
    except FileNotFoundError:
        return "", ""
    except (OSError, ValueError, KeyError, TypeError):
        raise PlainError(f"{login_file()} cannot be read: run rl login again.") from None
