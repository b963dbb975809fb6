"""Why a connection failed, in words that hold no address: an address is often a secret."""

import errno
import socket
import ssl
from collections.abc import Iterator

# The most particular first.
_CAUSES: tuple[tuple[type[BaseException], str], ...] = (
    (socket.gaierror, "its host name was not found"),
    (ssl.SSLCertVerificationError, "its certificate is not trusted, has expired or is for another name"),
    (TimeoutError, "it did not answer in time"),
    (ConnectionRefusedError, "it refused the connection"),
    (ConnectionError, "it broke off the connection"),
    (ssl.SSLError, "no TLS connection could be made with it"),
)


def why_unreachable(error: BaseException) -> str:
    """A clause about the other side, whichever library has wrapped the system's error."""
    chain = list(_chain(error))
    for kind, clause in _CAUSES:
        if any(isinstance(each, kind) for each in chain):
            return clause
    if any(isinstance(each, OSError) and each.errno in (errno.EHOSTUNREACH, errno.ENETUNREACH) for each in chain):
        return "there is no route to it"
    return "it gave no answer that could be read"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
