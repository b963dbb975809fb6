"""Whether a URL is well formed. Nothing here looks a name up, or connects."""

import re
from ipaddress import IPv4Address, IPv6Address
from urllib.parse import urlsplit

_HOST_AND_PORT = re.compile(r"(\[[^\[\]]*\]|[^\[\]:]*)(?::(.*))?")
_LABEL = re.compile(r"[\w-]{1,63}")


def url_fault(url: str) -> str:
    """What is wrong with it, in words that repeat none of it, since it may hold a password. Empty if nothing is."""
    if not url.isprintable() or " " in url:
        return "It has a space or a control character."
    try:
        place = _HOST_AND_PORT.fullmatch(urlsplit(url).netloc.rpartition("@")[2])
    except ValueError:
        place = None
    if place is None or not is_host(place[1]):
        return "Its host is no name or IP address."
    if place[2] and not (re.fullmatch(r"[0-9]{1,5}", place[2]) and 0 < int(place[2]) < 2**16):
        return "Its port is no number from 1 to 65535."
    return ""


def is_host(host: str) -> bool:
    """An IPv6 address stands in brackets."""
    try:
        if host.startswith("["):
            IPv6Address(host[1:-1])
        elif re.fullmatch(r"[0-9]+(\.[0-9]+){3}", host):
            IPv4Address(host)
        elif not all(map(_LABEL.fullmatch, host.removesuffix(".").split("."))):
            return False
        elif not host.isascii() or "xn--" in host.lower():
            return _is_international_name(host)
    except ValueError:
        return False
    return len(host) <= 254


def _is_international_name(host: str) -> bool:
    """By the rules of the client that would call it, which is slow to import."""
    import httpx

    try:
        return bool(httpx.URL(scheme="https", host=host).host)
    except httpx.InvalidURL:
        return False
