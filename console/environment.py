"""Environment variables, read into the values that the settings need."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

from changesets.addresses import url_fault
from gates.errors import PlainError


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def number(name: str, default: int) -> int:
    value = text(name, str(default))
    if not (value.isascii() and value.isdigit()):
        raise PlainError(f"{name} must be a whole number.")
    return int(value)


def split_url(url: str) -> SplitResult:
    """With no scheme and no host if it is not a URL."""
    try:
        parts = urlsplit(url)
        return parts if parts.port != 0 else urlsplit("")
    except ValueError:
        return urlsplit("")


def public_url() -> str:
    url = text("RL_PUBLIC_URL", "http://127.0.0.1:8000").rstrip("/")
    parts = split_url(url)
    if parts.scheme not in ("http", "https") or url_fault(url) or parts.path or parts.query:
        raise PlainError("RL_PUBLIC_URL must be an address with no path, such as https://redline.example.com.")
    return url


def database(home: Path) -> dict[str, Any]:
    url = text("DATABASE_URL")
    if not url:
        # Without IMMEDIATE, a transaction that reads and then writes fails at once as "locked".
        options = {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": "pragma journal_mode = wal"}
        name = home / "redline.sqlite3"
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": name, "OPTIONS": options, "CONN_MAX_AGE": 600}
    if not url.startswith(("postgres://", "postgresql://")):
        raise PlainError("DATABASE_URL must start with postgresql://. Leave it unset for SQLite.")
    import dj_database_url

    try:
        parsed = dict(dj_database_url.parse(url, conn_max_age=600, conn_health_checks=True))
    except ValueError:
        raise PlainError("DATABASE_URL cannot be read. Percent-encode the user and the password.") from None
    given: Any = parsed.get("OPTIONS", {})
    return parsed | {"OPTIONS": {"connect_timeout": 5, **given}}


def mail_server() -> dict[str, Any]:
    """From EMAIL_URL. `smtp://` uses STARTTLS unless `?tls=off` follows; `smtps://` speaks TLS from the start."""
    parts = split_url(text("EMAIL_URL"))
    if text("EMAIL_URL") and not (parts.scheme in ("smtp", "smtps") and parts.hostname):
        raise PlainError("EMAIL_URL must look like smtp://user:password@host:587 or smtps://user:password@host:465.")
    ssl = parts.scheme == "smtps"
    return {
        "host": parts.hostname or "",
        "port": parts.port or (465 if ssl else 587),
        "user": unquote(parts.username or ""),
        "password": unquote(parts.password or ""),
        "ssl": ssl,
        "starttls": not ssl and parse_qs(parts.query).get("tls") != ["off"],
    }


def is_loopback(host: str | None) -> bool:
    return host in ("127.0.0.1", "localhost", "::1")
