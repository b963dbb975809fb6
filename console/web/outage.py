"""A database that is down, or a disk that is full, gets a sentence and a 503."""

import errno
import logging

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from console.web.refusal import refuse

logger = logging.getLogger(__name__)

DISK_FULL = "The server's disk is full. Try again once there is room."
DATABASE_DOWN = "The server cannot use its database just now. Try again shortly."


def outage_sentence(error: BaseException) -> str | None:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    if isinstance(error, OperationalError | InterfaceError):
        return DISK_FULL if "disk is full" in str(error) or "No space left" in str(error) else DATABASE_DOWN
    return None


class AnswerOutages(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        sentence = outage_sentence(error)
        if sentence is None:
            return None
        logger.error(sentence, extra={"fields": {"error": type(error).__name__}})
        response = refuse(request, 503, "unavailable", sentence)
        response["Retry-After"] = "2"
        return response
