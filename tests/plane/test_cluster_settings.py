"""Spark and Trino in a plane file, as far as that needs neither."""

import pytest

from gates.errors import PlainError
from gates.plane.config import load_plane_file
from gates.plane.engines.spark import managed
from tests.support.cluster_projects import judged, plane_with
from tests.support.processes import free_port
from tests.support.projects import plane_file, write_files

TRINO = {"url": "https://trino.example.com", "catalog": "memory"}


def loaded(folder, **keys):
    write_files(folder, {"plane.yml": keys})
    return load_plane_file(folder / "plane.yml")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"engines": {"spark": {"managed": True, "remote": "sc://a"}}}, "either `managed: true` or `remote`"),
        ({"engines": {"spark": {"in_place": True}}}, "`in_place` needs `remote`"),
        ({"engines": {"trino": {"url": "https://a"}}}, "catalog"),
        ({"engines": {"trino": TRINO | {"password": "s3cr3t", "token": "s3cr3t"}}}, "and not both"),
        ({"sources": {"raw": {"spark": {}}}}, "needs `remote`"),
        ({"sources": {"raw": {"trino": TRINO, "namespace": "a"}}}, "does not go with `trino`"),
    ],
)
def test_keys_that_do_not_go_together_are_refused(tmp_path, keys, said):
    with pytest.raises(PlainError, match=said) as raised:
        loaded(tmp_path, **keys)
    assert "s3cr3t" not in str(raised.value)


def test_no_secret_can_be_guessed_from_the_fingerprint(tmp_path):
    def digest(secret):
        engines = {"trino": TRINO | {"token": secret}, "spark": {"remote": f"sc://a/;token={secret};use_ssl=true"}}
        return loaded(tmp_path, engines=engines, sources={"raw": {"trino": TRINO | {"password": secret}}}).digest

    assert digest("one") == digest("other")


def test_spark_starts_only_when_a_model_needs_it(tmp_path, monkeypatch):
    started = []

    def start(*_):
        started.append(True)
        raise PlainError("Spark or Java was not found.")

    monkeypatch.setattr(managed, "Server", start)
    model = {"m": "select id from raw.orders"}
    with plane_with(tmp_path, {"duckdb": {}, "spark": {}}, plane_file()["sources"]) as plane:
        plane.warm()
        assert (judged(plane, model).gates[2].state, started) == ("passed", [])
        differential = judged(plane, model, engines=["duckdb", "spark"]).gates[3]
    assert (differential.state, "Spark or Java was not found" in differential.sentence) == ("could_not_run", True)


@pytest.mark.parametrize("engine", ["spark", "trino"])
def test_a_cluster_that_is_down_never_passes(tmp_path, engine):
    place = f"127.0.0.1:{free_port()}"
    keys = {"remote": f"sc://{place}"} if engine == "spark" else TRINO | {"url": f"http://{place}"}
    with plane_with(tmp_path, {engine: keys}, plane_file()["sources"]) as plane:
        dry_run = judged(plane, {"m": "select id from raw.orders"}, dialect=engine).gates[2]
        assert [each.version for each in plane.info().engines] == [None]
    assert (dry_run.state, "is not available" in dry_run.sentence) == ("could_not_run", True)
