"""Send what is due in the outbox. A notice arrives at least once, or is marked as failed."""

import hashlib
import hmac
import json
import smtplib
import time
from datetime import timedelta

import httpx
from django.conf import settings
from django.core.mail import EmailMessage
from django.utils import timezone

from changesets.models import Destination, Notice
from changesets.notices.causes import cause_of, cause_of_status
from gates.errors import PlainError
from gates.release import RELEASE

# The wait after each failed attempt: about nine hours in all.
BACK_OFF_SECONDS = (5, 30, 120, 600, 1800, 7200, 21600)
MOST_ATTEMPTS = len(BACK_OFF_SECONDS) + 1
_TIMEOUT_SECONDS = 10
# How long a worker has a notice to itself.
_LEASE = timedelta(seconds=60)


def deliver_due() -> None:
    due = Notice.objects.filter(state=Notice.State.WAITING, due_at__lte=timezone.now())
    # A destination that is down gets one try in a pass, so that it does not hold up the others.
    failing: list[int] = []
    while notice := due.exclude(destination__in=failing).select_related("destination__environment").first():
        mine = Notice.objects.filter(pk=notice.pk, attempts=notice.attempts)
        notice.attempts += 1
        if mine.update(attempts=notice.attempts, due_at=timezone.now() + _LEASE) and not _try(notice):
            failing.append(notice.destination_id)


def signature(secret: str, timestamp: str, body: bytes) -> str:
    return "sha256=" + hmac.new(secret.encode(), f"{timestamp}.".encode() + body, hashlib.sha256).hexdigest()


def _try(notice: Notice) -> bool:
    row = Notice.objects.filter(pk=notice.pk)
    try:
        (_mail if notice.destination.kind == Destination.Kind.EMAIL else _call)(notice)
    except Exception as error:
        cause = cause_of(error)
        if isinstance(error, smtplib.SMTPRecipientsRefused):
            row.update(recipients=list(error.recipients))  # any others have it
        if notice.attempts >= MOST_ATTEMPTS:
            row.update(state=Notice.State.FAILED, error=cause)
        else:
            row.update(error=cause, due_at=timezone.now() + timedelta(seconds=BACK_OFF_SECONDS[notice.attempts - 1]))
        return False
    row.update(state=Notice.State.DELIVERED, error="")
    return True


def _mail(notice: Notice) -> None:
    if not settings.EMAIL_HOST:
        raise PlainError("No mail server is set up. Set EMAIL_URL where the workers run.")
    subject = f"[Redline] {' '.join(notice.subject.split())}"[:200]
    EmailMessage(subject, f"{notice.text}\n\n{_link(notice)}\n", to=notice.recipients).send()


def _call(notice: Notice) -> None:
    """Slack reads `text` and ignores the rest, which is for other receivers."""
    payload = {
        "text": f"{_for_slack(notice.subject)}\n{_for_slack(notice.text)}\n{_link(notice)}",
        "mrkdwn": False,
        "version": 1,
        "id": notice.pk,
        "event": notice.topic,
        "environment": notice.destination.environment.name,
        "url": _link(notice),
        "data": notice.facts,
    }
    body, timestamp = json.dumps(payload).encode(), str(int(time.time()))
    headers = {
        "Content-Type": "application/json",
        "User-Agent": f"Redline/{RELEASE}",
        "X-Redline-Timestamp": timestamp,
        "X-Redline-Signature": signature(notice.destination.secret, timestamp, body),
    }
    url = notice.destination.address
    with httpx.stream("POST", url, content=body, headers=headers, timeout=_TIMEOUT_SECONDS) as reply:
        if not reply.is_success:
            raise PlainError(cause_of_status(reply.status_code))


def _link(notice: Notice) -> str:
    return f"{settings.RL_PUBLIC_URL.rstrip('/')}{notice.path}"


def _for_slack(text: str) -> str:
    """Unescaped, `<!channel>` in a title would ping everyone."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
