import pytest

from gates.errors import PlainError
from gates.plane.config import load_plane_file
from gates.plane.section import expand


def load(tmp_path, text):
    (tmp_path / "plane.yml").write_text(text)
    return load_plane_file(tmp_path / "plane.yml")


def test_engines_keep_their_order_and_paths_are_relative_to_the_file(tmp_path):
    plane = load(tmp_path, "engines:\n  postgres:\n  duckdb: {setup: f.sql}\nsources:\nsample: {rows: 5}")
    assert list(plane.engines) == ["postgres", "duckdb"]
    assert plane.engines["postgres"].managed
    assert plane.engines["duckdb"].setup == tmp_path / "f.sql"
    assert (plane.folder, plane.sample.rows) == (tmp_path, 5)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("source: {}", "nearest known key is `sources`"),
        ("engines: {mysql: {}}", "'duckdb', 'postgres', 'spark' or 'trino'"),
        ("engines: {postgres: {managed: true, dsn: 'password=hunter2'}}", "either `managed: true` or `dsn`"),
        ("engines: {duckdb: {managed: true}}", "takes neither"),
        ("sources: {a: {files: x, postgres: 'password=hunter2'}}", "exactly one of"),
        ("sources: {a: {files: x, schema: y}}", "`schema` does not go with `files`"),
        ("sources: {a: {files: x, csv: {encoding: nope}}}", "not a known encoding"),
        ("sources: {a: {postgres: [password=hunter2]}}", "should be text"),
        ("sources: {a: {postgres: 'password=hunter2}}", "plane.yml:1:"),
        ("sample: {rows: 0}", "greater than or equal to 1"),
    ],
)
def test_a_fault_is_one_sentence_with_its_place_and_no_secret(tmp_path, text, said):
    with pytest.raises(PlainError, match=said) as raised:
        load(tmp_path, text)
    assert "plane.yml:1:" in str(raised.value)
    assert "hunter2" not in repr(raised.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(PlainError, match=r"none\.yml cannot be read"):
        load_plane_file(tmp_path / "none.yml")


def test_variables_are_put_in_at_use(monkeypatch):
    monkeypatch.setenv("RL_TEST_HOST", "db")
    assert expand("host=${RL_TEST_HOST} $x") == "host=db $x"
    assert expand("${RL_TEST_HOST:-other} ${RL_TEST_UNSET:-a b}${RL_TEST_UNSET:-}") == "db a b"
    with pytest.raises(PlainError, match="RL_TEST_UNSET, which is not set"):
        expand("${RL_TEST_UNSET}")


def test_the_digest_follows_settings_but_not_passwords(tmp_path):
    first, second, other = (
        load(tmp_path, f"sources: {{a: {{postgres: 'postgresql://u:{password}@{host}/d'}}}}").digest
        for password, host in (("one", "a"), ("two", "a"), ("one", "b"))
    )
    assert first == second != other
