import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from changesets.actions.sign_in import TRIES_FOR_ACCOUNT_AT_ADDRESS
from tests.support.site import PASSWORD, site  # noqa: F401

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("path", ["/sign-in/", "/nowhere/", "/api/v1/me", "/api/v1/docs", "/healthz"])
def test_every_answer_has_a_policy_that_allows_nothing_inline_or_foreign(client, path):
    policy = client.get(path)["Content-Security-Policy"]
    assert policy.startswith("default-src 'self';")
    assert not re.search(r"unsafe|\*|http", policy)


def test_too_many_requests_are_refused_for_that_address_alone(client, settings):
    settings.RL_REQUESTS_PER_MINUTE, settings.RL_PROXIES = 3, 1

    def call(forwarded):
        return client.get("/api/v1/me", headers={"X-Forwarded-For": forwarded})

    answers = [call(f"192.0.2.{number}, 198.51.100.1") for number in range(4)]
    assert [answer.status_code for answer in answers] == [401, 401, 401, 429]
    assert 0 < int(answers[-1]["Retry-After"]) <= 60
    assert call("198.51.100.2").status_code == 401


def test_with_no_proxy_a_client_cannot_choose_its_address(site, client):  # noqa: F811
    for number in range(TRIES_FOR_ACCOUNT_AT_ADDRESS + 1):
        password = PASSWORD if number == TRIES_FOR_ACCOUNT_AT_ADDRESS else "wrong"
        form = {"username": "author", "password": password}
        answer = client.post("/sign-in/", form, headers={"X-Forwarded-For": f"192.0.2.{number}"})
    assert b"Too many failed sign-ins" in answer.content
    assert "_auth_user_id" not in client.session


def test_a_body_over_the_limit_is_refused_before_it_is_read(client, settings):
    settings.RL_UPLOAD_BYTES, settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2 * 1024**2, 1024**2

    def upload(path, megabytes):
        return client.post(path, {"snapshot": SimpleUploadedFile("snapshot", bytes(int(megabytes * 1024**2)))})

    assert upload("/api/v1/environments/prod/metabase", 1.5).status_code == 401
    too_large = upload("/api/v1/environments/prod/metabase", 2.5)
    assert (too_large.status_code, too_large.json()["sentence"]) == (413, "The request is over the limit of 2 MB.")
    assert upload("/sign-in/", 1.5).status_code == 413


def test_probes_answer_under_any_host_name_and_pages_do_not(settings):
    settings.SECURE_SSL_REDIRECT = True
    probe = Client(headers={"Host": "192.0.2.1:8000"})
    assert probe.get("/healthz").json() == {"status": "ok"}
    assert probe.get("/readyz").json() == {"status": "ok", "database": True, "broker": True, "workers": False}
    assert probe.get("/sign-in/").status_code == 400


def test_metrics_count_what_there_is_for_who_may_see_them(site, client, settings):  # noqa: F811
    def scrape(token):
        return client.get("/metrics", headers={"Authorization": f"Bearer {token}"})

    def figure(name, **labels):
        families = text_string_to_metric_families(scrape("for-prometheus").content.decode())
        return sum(
            s.value for f in families for s in f.samples if s.name == name and labels.items() <= s.labels.items()
        )

    assert [scrape(token).status_code for token in ("", site.token("reviewer"), site.token("admin"))] == [401, 401, 200]
    settings.RL_METRICS_TOKEN = "for-prometheus"
    site.submitted()
    refused = figure("redline_request_seconds_count", status="4xx")
    client.get("/api/v1/me")
    assert figure("redline_request_seconds_count", status="4xx") == refused + 1
    assert figure("redline_change_sets", environment="prod", state="submitted") == 1
    assert figure("redline_runs", stage="done", outcome="unchecked") == 1
    assert (figure("redline_broker_up"), figure("redline_sync_ok"), figure("redline_workers")) == (1, 1, 0)
