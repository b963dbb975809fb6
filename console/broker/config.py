"""Celery's settings, the same on the control plane and on a plane apart."""

import ssl
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from console import environment
from gates.errors import PlainError

CONTROL_QUEUE = "control"
EMBEDDED = "embedded"
_SCHEMES = ("redis", "rediss", "amqp", "amqps")


def broker_url(home: Path) -> str:
    url = environment.text("BROKER_URL")
    if not url:
        return f"{EMBEDDED}:{home / 'broker.sqlite3'}"
    if environment.split_url(url).scheme not in _SCHEMES:
        raise PlainError("BROKER_URL must be a URL that starts with redis://, rediss://, amqp:// or amqps://.")
    return url


def celery_settings(url: str) -> dict[str, Any]:
    return {
        "task_default_queue": CONTROL_QUEUE,
        "task_serializer": "json",
        "accept_content": ["json"],
        "task_ignore_result": True,
        "task_acks_late": True,
        "task_publish_retry_policy": {"max_retries": 1, "interval_start": 0.1},
        "worker_pool": "threads",
        "worker_prefetch_multiplier": 1,
        "worker_enable_remote_control": False,
        "worker_hijack_root_logger": False,
        "worker_redirect_stdouts": False,
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        "broker_channel_error_retry": True,
    } | _transport_settings(url)


def _transport_settings(url: str) -> dict[str, Any]:
    scheme = url.partition(":")[0]
    # A request that sends a task must not hang on a broker that is down: the sweeper sends it again.
    options: dict[str, Any] = {"max_retries": 1, "interval_start": 0.1}
    transport = None
    if scheme == EMBEDDED:
        options["file"] = url.partition(":")[2]
        transport, url = "console.broker.embedded:Transport", f"{EMBEDDED}://localhost"
    elif scheme.startswith("redis"):
        options |= {"socket_connect_timeout": 3, "socket_timeout": 10, "socket_keepalive": True}
    tls = None
    if scheme in ("amqps", "rediss"):
        url, tls = _with_tls(url)
    # Not `broker_url`, which another application's CELERY_BROKER_URL would override.
    urls = {"broker_read_url": url, "broker_write_url": url}
    return urls | {"broker_transport": transport, "broker_transport_options": options, "broker_use_ssl": tls}


def _with_tls(url: str) -> tuple[str, dict[str, Any]]:
    """kombu checks no certificate of Redis, and no host name for AMQP. It reads `ssl_…` keys as Redis spells them."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    if parts.scheme == "rediss":
        wanted = {"ssl_cert_reqs": "required"} | query
        return parts._replace(query=urlencode(wanted)).geturl(), {}
    given = {key.removeprefix("ssl_"): query.pop(key) for key in list(query) if key.startswith("ssl_")}
    if given.pop("cert_reqs", "").lower() in ("none", "cert_none"):
        checks: dict[str, Any] = {"cert_reqs": ssl.CERT_NONE}
    else:
        checks = {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": parts.hostname}
    return parts._replace(query=urlencode(query)).geturl(), given | checks
