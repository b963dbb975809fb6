import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from click.testing import CliRunner

from console.cli import metabase_api
from console.cli.metabase import metabase_extract
from gates.errors import PlainError
from gates.impact.metabase.snapshot import read_snapshot
from tests.support import metabase as mb

CARDS = [mb.card(number, mb.built(source_table=mb.SALES)) for number in range(1, 6)]
BOARDS = [mb.dashboard(number, f"Board {number}", number, collection_id=4) for number in range(1, 6)]
ANSWERS = mb.answers(CARDS, BOARDS)
BY_KEY = {"METABASE_API_KEY": mb.KEY}


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(metabase_api.time, "sleep", waits.append)
    return waits


def extract(url, folder, *more, environment=BY_KEY):
    words = ["--metabase-url", url, "--database-id", "7", "-o", str(folder / "mb.json"), *more]
    cleared = dict.fromkeys(("METABASE_API_KEY", "METABASE_USERNAME", "METABASE_PASSWORD"))
    result = CliRunner().invoke(metabase_extract, words, env=cleared | environment, catch_exceptions=False)
    assert "secret" not in result.output + (folder / "mb.json").read_text()
    return read_snapshot((folder / "mb.json").read_bytes())


@pytest.mark.parametrize("page_size", [None, 2])
def test_every_card_and_dashboard_is_read_whole_or_in_pages(tmp_path, page_size):
    with mb.serving(ANSWERS, page_size) as server:
        snapshot = extract(server.url, tmp_path)
    assert [each.cards for each in snapshot.dashboards] == [(each.id,) for each in snapshot.cards]
    assert len(snapshot.cards) == 5
    assert snapshot.dashboards[0].url == f"{server.url}/dashboard/1"
    assert abs(datetime.now(UTC) - snapshot.taken_at) < timedelta(minutes=10)


def test_collections_stand_in_for_lists_that_a_release_lacks(tmp_path):
    answers = {path: answer for path, answer in ANSWERS.items() if path not in ("/api/card", "/api/dashboard")}
    answers["/api/collection"] = [{"id": "root"}, {"id": 4}]
    answers["/api/collection/4/items"] = [{"id": 2, "model": "dashboard"}, {"id": 3, "model": "dataset"}]
    with mb.serving(answers, page_size=1) as server:
        snapshot = extract(server.url, tmp_path)
    assert ([each.id for each in snapshot.cards], [each.id for each in snapshot.dashboards]) == ([2, 3], [2])


def test_a_password_opens_a_session_that_is_closed_again(tmp_path):
    with mb.serving(ANSWERS) as server:
        extract(server.url, tmp_path, environment={"METABASE_USERNAME": "ci", "METABASE_PASSWORD": mb.PASSWORD})
    assert server.seen[-1] == "DELETE /api/session"


def test_retries_wait_as_long_as_they_are_asked_to(tmp_path, waits):
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=500), usegmt=True)
    with mb.serving(ANSWERS, troubles=[(429, {"Retry-After": "7"}), (503, {"Retry-After": later}), (502,)]) as server:
        assert extract(server.url, tmp_path).cards
    assert waits == [7, pytest.approx(400, abs=100), 1]


def test_dashboards_take_labels_from_a_file(tmp_path):
    (tmp_path / "labels.yml").write_text("by_collection: {4: {tier: team}}\nby_dashboard: {'2': {tier: board}}")
    with mb.serving(ANSWERS) as server:
        snapshot = extract(server.url, tmp_path, "--dashboard-meta-file", str(tmp_path / "labels.yml"))
    assert [each.meta["tier"] for each in snapshot.dashboards[:2]] == ["team", "board"]


@pytest.mark.parametrize(
    ("answers", "troubles", "environment", "said"),
    [
        (ANSWERS, [], {}, "Set METABASE_API_KEY"),
        (ANSWERS, [], {"METABASE_API_KEY": "secret_wrong"}, "refused the API key"),
        (ANSWERS, [], {"METABASE_USERNAME": "ci", "METABASE_PASSWORD": "secret_wrong"}, "refused the username"),
        (ANSWERS, [(500,)] * 6, BY_KEY, "HTTP 500 .* after 6 tries"),
        (ANSWERS, [(429, {"Retry-After": "3600"})], BY_KEY, "a wait of 60 minutes"),
        (ANSWERS, [(302, {"Location": "/login"})], BY_KEY, "redirects"),
        ({}, [], BY_KEY, "has no database 7"),
        (ANSWERS | {"/api/card": "<html>"}, [], BY_KEY, "did not answer as Metabase does"),
        (ANSWERS | {"/api/card": {"data": CARDS, "total": 9}}, [], BY_KEY, "broke off after 5 of 9"),
    ],
)
def test_a_failure_is_one_sentence_and_leaves_the_old_snapshot(tmp_path, waits, answers, troubles, environment, said):
    (tmp_path / "mb.json").write_text(json.dumps("old"))
    with mb.serving(answers, troubles=troubles) as server, pytest.raises(PlainError, match=said) as raised:
        extract(server.url, tmp_path, environment=environment)
    assert "secret" not in str(raised.value)
    assert [path.read_text() for path in tmp_path.iterdir()] == ['"old"']


def test_an_address_with_a_password_in_it_is_refused_unseen(tmp_path):
    with mb.serving(ANSWERS) as server, pytest.raises(PlainError, match="no password in it") as raised:
        extract(server.url.replace("//", "//ci:secret@"), tmp_path)
    assert "secret" not in str(raised.value)
    assert server.seen == []
