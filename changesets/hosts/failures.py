"""What a host's refusal means, and how long it asks to be left alone."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from changesets.hosts.interface import HostError, Trouble

# GitHub asks for at least a minute when it names no time.
_USUAL_WAIT = 60
_LONGEST_WAIT = 2 * 3600

_ADVICE = {
    Trouble.UNAUTHORISED: "The token is wrong, has expired or was revoked.",
    Trouble.FORBIDDEN: "Check the token's scopes, and its user's role in the project.",
    Trouble.NOT_FOUND: "Either it is not there, or the token's user may not see it.",
}
_MOVED = "That is a redirect, and none is followed. Check the host's address, and whether the project was renamed."


def error_of_reply(
    label: str, doing: str, status: int, headers: Mapping[str, str], data: object, token: str
) -> HostError:
    words = _words_of(data, token)
    kind, wait = _kind_of(status, headers, words), _stated_wait(headers)
    if kind is Trouble.RATE_LIMITED:
        wait = wait or _USUAL_WAIT
        sentence = f"{label} limits how often it is called, and asks for a pause of {wait} s."
        return HostError(kind, sentence, status=status, retry_after=wait, words=words)
    quoted = f': "{words}"' if words else ""
    advice = _MOVED if status // 100 == 3 else _ADVICE.get(kind, "")
    sentence = f"{label} answered {status} when asked to {doing}{quoted}. {advice}".strip()
    return HostError(kind, sentence, status=status, retry_after=wait, words=words)


def _kind_of(status: int, headers: Mapping[str, str], words: str) -> Trouble:
    # GitHub's limits come as 403 too, and a secondary one may show in nothing but the message.
    limited = _is_used_up(headers) or "retry-after" in headers or re.search("rate limit|abuse detection", words, re.I)
    if status == 429 or (status == 403 and limited) or (status == 422 and "submitted too quickly" in words):
        return Trouble.RATE_LIMITED
    if status >= 500 or status == 408:
        return Trouble.UNAVAILABLE
    known = {401: Trouble.UNAUTHORISED, 403: Trouble.FORBIDDEN, 404: Trouble.NOT_FOUND, 410: Trouble.NOT_FOUND}
    return known.get(status, Trouble.REFUSED)


def _is_used_up(headers: Mapping[str, str]) -> bool:
    return "0" in (headers.get("x-ratelimit-remaining"), headers.get("ratelimit-remaining"))


def _stated_wait(headers: Mapping[str, str]) -> int | None:
    """A moment is compared with the host's own clock, since ours may differ."""
    now, asked = _moment(headers.get("date", "")) or time.time(), headers.get("retry-after", "")
    reset = headers.get("x-ratelimit-reset") or headers.get("ratelimit-reset") or ""
    if re.fullmatch("[0-9]{1,12}", asked):
        wait = float(asked)
    elif moment := _moment(asked):
        wait = moment - now
    elif _is_used_up(headers) and re.fullmatch("[0-9]{1,12}", reset):
        wait = int(reset) - now if int(reset) > _LONGEST_WAIT else int(reset)  # proxies give seconds, not a moment
    else:
        return None
    return max(1, min(round(wait), _LONGEST_WAIT))


def _moment(text: str) -> float | None:
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(text).timestamp()
    return None


def _words_of(data: object, token: str) -> str:
    """The host's own explanation, as one short line. Gitea's can repeat the token."""
    if not isinstance(data, dict):
        return ""
    said = [data.get("message") or data.get("error_description") or data.get("error"), data.get("errors")]
    text = "".join(letter if letter.isprintable() else " " for letter in "; ".join(_texts(said)))
    text = " ".join(text.replace(token, "[token]").split()).rstrip(".")
    return text if len(text) <= 300 else text[:299] + "…"


def _texts(said: object, depth: int = 4) -> list[str]:
    if isinstance(said, str):
        return [said] if said else []
    if depth and isinstance(said, list):
        return [text for each in said for text in _texts(each, depth - 1)]
    if depth and isinstance(said, dict):
        if "message" in said:
            return _texts(said["message"], depth - 1)
        return [f"{key} {text}" for key, each in said.items() for text in _texts(each, depth - 1)]
    return []
