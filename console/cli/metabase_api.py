"""Calls to Metabase. No message holds a credential, or anything that the server said."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self

import httpx

from changesets.addresses import url_fault
from gates.errors import PlainError
from gates.release import RELEASE

TRIES = 6
_FIRST_WAIT = 0.25
_LONGEST_WAIT = 600
_PAGE = 200
_PASSING = (429, 500, 502, 503, 504)


class MetabaseApi:
    def __init__(self, url: str, tell: Callable[[str], None]) -> None:
        self.url, self._tell = url.strip().rstrip("/"), tell
        self._hidden: set[str] = set()
        try:
            address = httpx.URL("" if url_fault(self.url) else self.url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host or address.userinfo or address.query:
            raise PlainError("Metabase's address must look like https://metabase.example.com, with no password in it.")
        # Redirects are not followed, because the key would go along.
        self._http = httpx.Client(
            base_url=self.url,
            headers={"User-Agent": f"rl/{RELEASE}"},
            timeout=httpx.Timeout(300, connect=10),
            trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),
        )

    def use_key(self, key: str) -> None:
        if not (key.strip().isascii() and key.strip().isprintable()):
            raise PlainError("METABASE_API_KEY holds characters that no key has.")
        self._http.headers["X-API-Key"] = key.strip()

    def sign_in(self, username: str, password: str) -> None:
        response = self._send("POST", "/api/session", json={"username": username, "password": password})
        if response.status_code in (400, 401, 403):
            raise PlainError("Metabase refused the username and password.")
        self._http.headers["X-Metabase-Session"] = self._json(response)["id"]

    def get(self, path: str, **parameters: str) -> Any:
        response = self._send("GET", path, params=parameters)
        if response.status_code == 403:
            self._hidden.add(path)
        return None if response.status_code in (403, 404) else self._json(response)

    def was_hidden(self, path: str) -> bool:
        """Whether `get` was refused there, rather than finding nothing."""
        return path in self._hidden

    def listing(self, path: str) -> list[Any] | None:
        """Some lists come whole, and others a page at a time, as `data` with a `total`."""
        page = self.get(path)
        if page is None or isinstance(page, list):
            return page
        items = list(page["data"])
        while len(items) < (page.get("total") or 0):
            last, page = page, self.get(path, limit=str(_PAGE), offset=str(len(items)))
            if page is None or page["data"] == last["data"] or (not page["data"] and len(items) < page["total"]):
                raise PlainError(f"Metabase's list {path} broke off after {len(items)} of {last['total']}. Try again.")
            items += page["data"]
        return items

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "X-Metabase-Session" in self._http.headers:
            with suppress(httpx.HTTPError):
                self._http.delete("/api/session", timeout=5)
        self._http.close()

    def _send(self, method: str, path: str, **request: Any) -> httpx.Response:
        for attempt in range(1, TRIES + 1):
            wait = _FIRST_WAIT * 2 ** (attempt - 1)
            try:
                response = self._http.request(method, path, **request)
            except httpx.HTTPError as error:
                if "CERTIFICATE" in str(error):
                    raise PlainError(f"The certificate of {self.url} is not trusted. Set SSL_CERT_FILE.") from None
                trouble = "cannot be reached"
            else:
                if response.status_code not in _PASSING:
                    return response
                trouble, wait = f"answers HTTP {response.status_code} for {path}", max(wait, _retry_after(response))
            if wait > _LONGEST_WAIT:
                raise PlainError(f"Metabase {trouble}, and asks for a wait of {wait / 60:.0f} minutes. Try again then.")
            if attempt < TRIES:
                self._tell(f"Metabase {trouble}; trying again in {wait:.1f} s")
                time.sleep(wait)
        raise PlainError(f"Metabase at {self.url} {trouble}, after {TRIES} tries.")

    def _json(self, response: httpx.Response) -> Any:
        if response.status_code == 401:
            raise PlainError("Metabase refused the API key, or the session has ended.")
        if response.is_redirect:
            raise PlainError(f"{self.url} redirects. Give the address that Metabase itself answers at.")
        with suppress(ValueError):
            if response.is_success:
                return response.json()
        status = f"HTTP {response.status_code} for {response.request.url.path}"
        raise PlainError(f"{self.url} did not answer as Metabase does ({status}).")


def _retry_after(response: httpx.Response) -> float:
    """The header holds seconds or a date."""
    text = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return float(text)
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds()
    return 0
