"""Logs on standard error, one JSON object or one line of text for each event. Nothing in here imports Django."""

import json
import logging
import os
import re
import traceback
from datetime import UTC, datetime
from typing import Any

from gates.errors import PlainError

_LEVELS = ("debug", "info", "warning", "error")
_SECRETS = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<=/setup/)[^/\s]+|(?<=password=)\S+")
_LIBRARIES = ("amqp", "celery", "django", "httpcore", "httpx", "kombu", "sqlalchemy", "urllib3")


def describe(record: logging.LogRecord) -> dict[str, Any]:
    """An unforeseen exception gives its class and its place, since its text may hold a value or a secret."""
    message = record.getMessage()
    if record.name == "celery.app.trace":  # its own message quotes the exception
        message = f"Task {getattr(record, 'data', {}).get('name', '')} failed."
    event = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "process": record.process,
        "message": _SECRETS.sub("***", message),
        **getattr(record, "fields", {}),
    }
    if record.exc_info and (error := record.exc_info[1]):
        event["error"] = type(error).__name__
        if isinstance(error, PlainError):
            event["cause"] = str(error)
        elif isinstance(error, OSError) and error.errno:
            event["cause"] = os.strerror(error.errno)
        event["stack"] = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
    return event


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(describe(record), default=str)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        event = describe(record)
        stack = event.pop("stack", [])[-8:]
        head = [event.pop("time")[11:19], event.pop("level"), event.pop("message")]
        del event["logger"], event["process"]
        line = " ".join([*head, *(f"{name}={value}" for name, value in event.items())])
        printable = "".join(char if char.isprintable() else " " for char in line)
        return "\n".join([printable, *(f"    at {place}" for place in stack)])


def logging_config() -> dict[str, Any]:
    level = os.environ.get("RL_LOG_LEVEL", "").lower() or "info"
    style = os.environ.get("RL_LOG_FORMAT", "").lower() or ("text" if os.isatty(2) else "json")
    if level not in _LEVELS:
        raise PlainError(f"RL_LOG_LEVEL must be one of {', '.join(_LEVELS)}.")
    if style not in ("json", "text"):
        raise PlainError("RL_LOG_FORMAT must be json or text.")
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"events": {"()": JsonFormatter if style == "json" else TextFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "events"}},
        "root": {"handlers": ["stderr"], "level": level.upper()},
        # At lower levels the libraries quote arguments, statements and addresses.
        "loggers": {name: {"handlers": [], "level": "WARNING"} for name in _LIBRARIES}
        | {"django.request": {"level": "ERROR"}},
    }
