"""The listening socket. The supervisor holds it, so requests wait rather than fail while the web server restarts."""

import errno
import os
import socket

from gates.errors import PlainError


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise PlainError(f"Port {port} is in use: stop what has it, or pick another with --port.") from None
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown address"
        raise PlainError(f"Cannot listen on {host}, port {port} ({cause}).") from None


def local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
