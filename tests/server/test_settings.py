import json
import logging
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from console import environment
from console.broker.config import broker_url
from console.home import make_home, stored_secret
from console.logs import JsonFormatter, TextFormatter
from gates.errors import PlainError
from tests.support.processes import ROOT, clean_environment


def deploy_check(home, **variables):
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    variables = clean_environment(RL_HOME=home, **variables)
    return subprocess.run(command, env=variables, cwd=ROOT, capture_output=True, text=True)


def test_the_deploy_check_is_clean_behind_tls_with_nothing_silenced(tmp_path):
    done = deploy_check(tmp_path, RL_PUBLIC_URL="https://redline.example.com")
    assert (done.returncode, done.stdout.strip()) == (0, "System check identified no issues (0 silenced).")


def test_the_deploy_check_objects_to_plain_http_beyond_loopback(tmp_path):
    done = deploy_check(tmp_path, RL_PUBLIC_URL="http://redline.example.com")
    assert done.returncode == 1
    assert "redline.W001" in done.stderr


def test_each_home_makes_one_private_secret_even_in_a_race(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        [secret] = set(pool.map(stored_secret, [tmp_path / "key"] * 8))
    assert len(secret) >= 50
    assert stored_secret(tmp_path / "other") != secret
    assert stat.S_IMODE((tmp_path / "key").stat().st_mode) == 0o600
    assert sorted(path.name for path in tmp_path.iterdir()) == ["key", "other"]


def test_a_home_that_cannot_be_made_gets_a_sentence(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(PlainError, match="cannot be made"):
        make_home(tmp_path / "file" / "home")


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("DATABASE_URL", "mysql://user:hunter2@db/x", environment.database),
        ("DATABASE_URL", "postgresql://user:hunter2/@db:port/x", environment.database),
        ("BROKER_URL", "sqs://user:hunter2@queue", broker_url),
        ("BROKER_URL", "redis://user:hunter2@queue:port", broker_url),
        ("EMAIL_URL", "user:hunter2@mail", lambda home: environment.mail_server()),
        ("EMAIL_URL", "smtp://user:hunter2@mail:port", lambda home: environment.mail_server()),
        ("EMAIL_URL", "smtp://user:hunter2@[mail", lambda home: environment.mail_server()),
        ("RL_PUBLIC_URL", "https://example.com/redline", lambda home: environment.public_url()),
        ("RL_PUBLIC_URL", "example.com", lambda home: environment.public_url()),
        ("RL_SYNC_SECONDS", "-1", lambda home: environment.number("RL_SYNC_SECONDS", 1)),
    ],
)
def test_a_bad_variable_is_named_and_not_quoted(monkeypatch, tmp_path, name, value, read):
    monkeypatch.setenv(name, value)
    with pytest.raises(PlainError, match=name) as refusal:
        read(tmp_path)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("smtp://me%40x:p%2Fw@mail", {"user": "me@x", "password": "p/w", "port": 587, "starttls": True, "ssl": False}),
        ("smtps://mail", {"port": 465, "starttls": False, "ssl": True}),
        ("smtp://mail:25?tls=off", {"port": 25, "starttls": False, "ssl": False}),
    ],
)
def test_the_mail_server_comes_from_one_url(monkeypatch, url, expected):
    monkeypatch.setenv("EMAIL_URL", url)
    assert environment.mail_server().items() >= (expected | {"host": "mail"}).items()


@pytest.mark.parametrize("formatter", [JsonFormatter(), TextFormatter()])
@pytest.mark.parametrize(
    ("logger", "message"),
    [
        ("celery.worker", "Cannot connect to redis://user:canary@host/0"),
        ("changesets", "connection host=db password=canary failed"),
        ("django.request", "Internal Server Error: /setup/canary/"),
        ("celery.app.trace", "Task raised unexpected: ValueError('canary')"),
    ],
)
def test_logs_hold_no_secret_and_no_text_of_an_exception(formatter, logger, message):
    try:
        int("canary")
    except ValueError:
        line = formatter.format(logging.LogRecord(logger, logging.ERROR, "", 0, message, (), sys.exc_info()))
    assert "canary" not in line
    assert "ValueError" in line
    assert "test_settings.py" in line


def test_a_message_cannot_forge_a_second_event():
    record = logging.LogRecord("console", logging.INFO, "", 0, "one\n\x1b[2Jtwo", (), None)
    assert TextFormatter().format(record).isprintable()
    assert json.loads(JsonFormatter().format(record))["message"] == "one\n\x1b[2Jtwo"
