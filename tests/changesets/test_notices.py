import hashlib
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Message
from django.utils import timezone

from changesets.actions import applying, destinations, proposing, sync
from changesets.errors import Invalid
from changesets.models import AuditEvent, Notice
from changesets.notices.delivery import BACK_OFF_SECONDS, deliver_due
from changesets.queries import admin
from tests.support.processes import free_port
from tests.support.site import BROKEN, CLEAN, refusal, view


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.calls.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.calls, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def inbox(settings):
    received = []

    class Keep(Message):
        def handle_message(self, message):
            received.append(message)

    server = Controller(Keep(), "127.0.0.1", free_port())
    server.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_USE_TLS = "127.0.0.1", server.port, False
    yield received
    server.stop()


def delivered(receiver):
    deliver_due()
    return [(path, json.loads(body)) for path, _, body in receiver.calls]


def test_a_webhook_is_signed_and_in_slacks_form(site, receiver):
    destination = destinations.add_destination(site.admin, "prod", "chat", "webhook", f"{receiver.url}/secret-path")
    change = site.submitted(title="<!channel> & more")
    site.host.push("main", view("bad", BROKEN))
    sync.sync_now(site.author)
    site.work()

    sent = [payload for _, payload in delivered(receiver)]
    assert [payload["event"] for payload in sent] == ["verdict_changed", "review_requested", "new_warning"]
    assert sent[1]["text"].startswith("Review requested: &lt;!channel&gt; &amp; more\n")
    assert sent[1]["url"].endswith(f"/change-sets/{change}/")
    _, headers, body = receiver.calls[0]
    signed = f"{headers['X-Redline-Timestamp']}.".encode() + body
    digest = hmac.new(destination.secret.encode(), signed, hashlib.sha256).hexdigest()
    assert headers["X-Redline-Signature"] == f"sha256={digest}"
    assert "secret-path" not in str(list(AuditEvent.objects.values()))


def test_a_verdict_is_told_only_when_it_changes(site, receiver):
    destinations.add_destination(site.admin, "prod", "chat", "webhook", receiver.url, ["verdict_changed"])
    change = site.propose(files=view("change", BROKEN))
    refusal(proposing.submit, site.author, change)
    site.host.push("change", view("change"))
    proposing.submit(site.author, change)
    assert [payload["data"]["allowed"] for _, payload in delivered(receiver)] == [False, True]


def test_a_receiver_that_fails_is_tried_again_and_blocks_nothing(site, receiver):
    destinations.add_destination(site.admin, "prod", "up", "webhook", receiver.url, ["review_requested"])
    down = f"http://127.0.0.1:{free_port()}/secret-path"
    destinations.add_destination(site.admin, "prod", "down", "webhook", down, ["review_requested"])
    receiver.status, change = 503, site.approved()
    for _ in range(2):
        assert len(delivered(receiver)) == 1
    assert applying.apply(site.reviewer, change).state == "applied"

    receiver.status = 200
    for _ in BACK_OFF_SECONDS:
        Notice.objects.update(due_at=timezone.now())
        assert len(delivered(receiver)) == 2
    last = [each.last_notice for each in admin.environment_settings(site.admin, "prod").destinations]
    assert [(each.state, each.error) for each in last] == [
        ("failed", "The receiver cannot be reached: it refused the connection."),
        ("delivered", ""),
    ]


def test_mail_goes_to_the_people_concerned_or_to_fixed_addresses(site, inbox):
    destinations.add_destination(site.admin, "prod", "people", "email", "", ["review_requested"])
    destinations.add_destination(site.admin, "prod", "list", "email", "a@example.com; b@example.com", ["new_warning"])
    proposing.submit(site.second_reviewer, site.propose(title="Hello\nBcc: x@example.com"))
    destinations.send_test_notice(site.admin, "prod", "list")
    deliver_due()
    assert [(mail["X-RcptTo"], mail["Subject"]) for mail in inbox] == [
        ("admin@example.com, reviewer@example.com", "[Redline] Review requested: Hello Bcc: x@example.com"),
        ("a@example.com, b@example.com", "[Redline] Test notice"),
    ]


def test_a_policy_notifies_once_and_only_an_admins_destination(site, receiver):
    def rule(name, target):
        action = {"type": "notify", "channel": "slack", "target": target, "message": "{rule.id}: {change.model}"}
        return {"id": name, "predicate": {"change": {"field": "column", "op": "eq", "value": "id"}}, "action": action}

    rules = [rule("named", "#finance"), rule("stray", f"{receiver.url}/from-the-policy")]
    site.host.push("main", {"policy.yml": {"version": 1, "rules": rules}})
    for name in ("finance", "general"):
        destinations.add_destination(site.admin, "prod", name, "webhook", f"{receiver.url}/{name}", ["policy_notify"])
    change = site.propose()
    site.host.push("change", view("change", f"{CLEAN} -- again"))
    proposing.submit(site.author, change)
    assert sorted((path, payload["text"].split("\n")[1]) for path, payload in delivered(receiver)) == [
        ("/finance", "named: marts.change"),
        ("/finance", "stray: marts.change"),
        ("/general", "stray: marts.change"),
    ]


def test_a_destination_is_checked(site):
    bad = [("webhook", "file:///x"), ("webhook", ""), ("webhook", "https://"), ("email", "nope"), ("pigeon", "x")]
    for kind, address in bad:
        refusal(destinations.add_destination, site.admin, "prod", "x", kind, address, kind=Invalid)
    refusal(destinations.add_destination, site.admin, "prod", "x", "email", "", ["nope"], kind=Invalid)
