"""What became of each notice, with real receivers and a real mail server."""

import socket
from datetime import timedelta

import pytest
from aiosmtpd.controller import Controller
from django.contrib.auth.models import User
from django.utils import timezone

from changesets.actions import destinations
from changesets.models import Notice
from changesets.notices import delivery
from console import settings as shipped
from gates.models import WorkerRecord
from tests.changesets.test_notices import receiver as receiver
from tests.support.processes import free_port

PAGE = "/admin/environments/prod/notices/"


@pytest.fixture
def mailbox(settings):
    """The recipients of each mail that was taken. It has no mailbox for `gone@`."""
    taken = []

    class Handler:
        async def handle_RCPT(self, server, session, envelope, address, options):
            if address.startswith("gone@"):
                return "550 No such user"
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, server, session, envelope):
            taken.append(envelope.rcpt_tos)
            return "250 OK"

    server = Controller(Handler(), "127.0.0.1", free_port())
    server.start()
    settings.EMAIL_BACKEND = shipped.EMAIL_BACKEND
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_USE_TLS = "127.0.0.1", server.port, False
    yield taken
    server.stop()


def tried(site, name):
    destinations.send_test_notice(site.admin, "prod", name)
    delivery.deliver_due()
    return Notice.objects.latest("id")


def try_again():
    Notice.objects.update(due_at=timezone.now())
    delivery.deliver_due()


def test_a_later_delivery_does_not_hide_one_that_fails(site, as_, receiver):
    admin = as_("admin")
    destinations.add_destination(site.admin, "prod", "chat & co", "webhook", f"{receiver.url}/secret-path")
    receiver.status = 404
    failing = tried(site, "chat & co")
    try_again()
    Notice.objects.update(due_at=timezone.now() + timedelta(minutes=10, seconds=59))
    receiver.status = 200
    tried(site, "chat & co")

    assert "2 of 8 Failing Next try once a worker runs" in admin.read(PAGE)
    WorkerRecord.objects.create(name="one", seen_at=timezone.now() + timedelta(minutes=5))
    page = admin.read(PAGE)
    assert "1 failing 1 delivered" in page
    assert "2 of 8 Failing Next try in 10 minutes The receiver answered 404. It does not know this address" in page
    assert "secret-path" not in page
    assert "answered 404" not in admin.read(PAGE, state="delivered")
    assert "answered 404" in admin.read(PAGE, state="waiting", to="chat & co")
    assert "chat & co of prod 1 failing" in admin.read("/admin/health/")
    assert as_("reviewer").get(PAGE).status_code == 403

    receiver.status = 500
    for _ in range(failing.attempts, delivery.MOST_ATTEMPTS):
        try_again()
    assert "8 Failed No further try The receiver answered 500. It has a fault of its own." in admin.read(PAGE)


def test_each_failure_of_a_webhook_has_its_own_cause(site, receiver, monkeypatch):
    monkeypatch.setattr(delivery, "_TIMEOUT_SECONDS", 0.5)
    receiver.status = 302
    with socket.create_server(("127.0.0.1", 0)) as silent:
        causes = {
            f"http://127.0.0.1:{silent.getsockname()[1]}": "did not answer in time",
            f"http://127.0.0.1:{free_port()}": "refused the connection",
        }
        for number, (address, cause) in enumerate(causes.items()):
            destinations.add_destination(site.admin, "prod", str(number), "webhook", address)
            assert cause in tried(site, str(number)).error
    monkeypatch.setattr(delivery, "_TIMEOUT_SECONDS", 60)
    destinations.add_destination(site.admin, "prod", "moved", "webhook", receiver.url)
    assert "That is a redirect" in tried(site, "moved").error


def test_a_recipient_that_is_refused_is_not_delivered_and_the_others_get_it_once(site, mailbox):
    destinations.add_destination(site.admin, "prod", "list", "email", "a@example.com, gone@example.com")
    notice = tried(site, "list")
    assert (notice.state, notice.error) == ("waiting", "The mail server refused mail for gone@example.com (550).")
    try_again()
    assert mailbox == [["a@example.com"]]


def test_each_failure_of_a_mail_has_its_own_cause(site, mailbox, settings):
    destinations.add_destination(site.admin, "prod", "list", "email", "a@example.com")
    for change, cause in (
        ({"EMAIL_HOST_USER": "me", "EMAIL_HOST_PASSWORD": "secret"}, "offers no login"),
        ({"EMAIL_USE_TLS": True}, "offers no STARTTLS"),
        ({"EMAIL_USE_TLS": False, "EMAIL_USE_SSL": True}, "no TLS connection could be made"),
        ({"EMAIL_PORT": free_port()}, "The mail server cannot be reached: it refused the connection."),
        ({"EMAIL_HOST": ""}, "Set EMAIL_URL"),
    ):
        for name, value in change.items():
            setattr(settings, name, value)
        assert cause in tried(site, "list").error


def test_a_mail_with_nobody_to_go_to_leaves_a_trace_and_spoils_no_other_copy(site, as_, receiver):
    destinations.add_destination(site.admin, "prod", "people", "email", "", ["verdict_changed"])
    destinations.add_destination(site.admin, "prod", "team", "webhook", receiver.url, ["verdict_changed"])
    User.objects.update(email="")
    site.submitted()
    delivery.deliver_due()
    page = as_("admin").read(PAGE)
    assert "people 0 Failed No further try It had nobody to go to: there is no e-mail address for author." in page
    assert "team 1 Delivered" in page
