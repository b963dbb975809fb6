"""Signing in to a catalog, and equality deletes: pyiceberg's own writers are made to write what Flink would."""

import base64
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2
from pyiceberg.typedef import Record

from gates.errors import PlainError
from gates.plane.sources.registry import open_source
from tests.sources.test_sources import iceberg_catalog
from tests.support.sampling import plane_file, read

SCHEMA = pa.schema([("id", pa.int64()), ("zone", pa.string()), ("name", pa.string())])


def rows(*values):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in values], SCHEMA)


def delete(table, partition=(), ids=None, **values):
    schema = table.schema().select(*values)
    path = f"{table.location().removeprefix('file://')}/{uuid.uuid4()}.parquet"
    listed = pa.table(values, schema.as_arrow())
    pq.write_table(listed, path)
    file = DataFile.from_args(
        content=DataFileContent.EQUALITY_DELETES,
        file_path=path,
        file_format=FileFormat.PARQUET,
        partition=Record(*partition),
        record_count=listed.num_rows,
        file_size_in_bytes=1,
        equality_ids=ids or [field.field_id for field in schema.fields],
    )
    file.spec_id = table.spec().spec_id
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
        with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
            append.append_data_file(file)


@pytest.fixture
def lake(tmp_path):
    catalog, source = iceberg_catalog(tmp_path)
    table = catalog.create_table("sales.t", SCHEMA)
    return table, lambda **more: sorted(read(tmp_path, {"name": "text"}, {"raw": source}, **more)["name"])


def test_a_delete_removes_older_rows_and_no_newer_ones(lake):
    table, names = lake
    table.append(rows((1, "n", "old"), (2, "n", "kept"), (None, "n", "no id"), (3, None, "pair"), (3, "s", "other")))
    delete(table, id=[1, None])
    table.append(rows((1, "n", "new")))
    delete(table, id=[3], zone=[None])
    with pytest.raises(ValueError, match="equality deletes"):
        table.scan().to_arrow()
    assert names() == ["kept", "new", "other"]
    delete(table, id=[1])
    assert names() == ["kept", "other"]


def test_a_delete_holds_for_its_partition_or_with_none_for_all(lake):
    table, names = lake
    table.update_spec().add_identity("zone").commit()
    table.append(rows((1, "n", "1n"), (1, "s", "1s"), (2, "n", "2n"), (2, "s", "2s")))
    delete(table, ["n"], id=[1])
    assert names() == ["1s", "2n", "2s"]
    table.update_spec().remove_field("zone").commit()
    delete(table, id=[2])
    assert names() == ["1s"]


@pytest.mark.parametrize("change", [lambda it: it.rename_column("id", "key"), lambda it: it.delete_column("id")])
def test_a_delete_outlasts_its_columns_name(lake, change):
    table, names = lake
    table.append(rows((1, "n", "gone"), (2, "n", "kept")))
    delete(table, id=[1])
    change(table.update_schema()).commit()
    assert names() == ["kept"]


def test_deleted_rows_do_not_count_towards_those_that_are_read(lake):
    table, names = lake
    table.append(rows(*((n, "n", "gone" if n < 8 else "kept") for n in range(20))))
    delete(table, id=list(range(8)))
    assert names(sample={"rows": 3, "scan_rows": 4}) == ["kept"] * 3


def test_deletes_that_cannot_be_applied_say_what_to_do(lake, monkeypatch):
    table, names = lake
    table.append(rows((1, "n", "x")))
    delete(table, ids=[99], id=[1, 2])
    with pytest.raises(PlainError, match=r"raw\.t has equality deletes by .* compact the table"):
        names()
    monkeypatch.setattr("gates.plane.sources.iceberg_deletes.MAX_DELETES", 1)
    with pytest.raises(PlainError, match="more than 1 equality deletes: compact"):
        names()


class _Catalog(BaseHTTPRequestHandler):
    """A REST catalog with one table, for one password or one client."""

    def do_GET(self):
        if self.headers["Authorization"] not in ("Bearer granted", f"Basic {base64.b64encode(b'rl:hunter2').decode()}"):
            return self._reply(401, {"error": {"message": self.headers["Authorization"], "type": "No", "code": 401}})
        listing = {"identifiers": [{"namespace": ["raw"], "name": "t"}]}
        return self._reply(200, {"defaults": {}, "overrides": {}} if "/config" in self.path else listing)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        is_known = base64.b64decode(self.headers["Authorization"].split()[1]) == b"rl:hunter2"
        self._reply(200 if is_known else 401, {"access_token": "granted", "expires_in": 3600})

    def _reply(self, status, answer):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def rest():
    with HTTPServer(("127.0.0.1", 0), _Catalog) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def signing_in(folder, uri, auth):
    return plane_file(folder, {"raw": {"iceberg": {"type": "rest", "uri": uri, "auth": auth}}})


@pytest.mark.parametrize("kind", ["basic", "oauth2"])
def test_nested_auth_signs_in_with_a_secret_from_the_environment(tmp_path, monkeypatch, rest, kind):
    keys = {
        "basic": {"username": "rl", "password": "${RL_TEST_SECRET}"},
        "oauth2": {"client_id": "rl", "client_secret": "${RL_TEST_SECRET}", "token_url": rest, "refresh_margin": 5},
    }
    plane = signing_in(tmp_path, rest, {"type": kind, kind: keys[kind]})
    monkeypatch.setenv("RL_TEST_SECRET", "hunter2")
    with open_source(plane, "raw") as source:
        assert source.tables() == ["t"]
    monkeypatch.setenv("RL_TEST_SECRET", "hunter3")
    with pytest.raises(PlainError, match=r"^The source raw cannot be read: Iceberg: \w+Error\.$"):
        open_source(plane, "raw").tables()


def test_auth_with_no_type_says_so(tmp_path, rest):
    with pytest.raises(PlainError, match=r"auth\.type must be defined"):
        open_source(signing_in(tmp_path, rest, {"basic": {}}), "raw").tables()


def test_the_planes_digest_follows_the_user_and_not_the_password(tmp_path, rest):
    first, second, other = (
        signing_in(tmp_path, rest, {"type": "basic", "basic": {"username": user, "password": password}}).digest
        for user, password in (("a", 'o"ne'), ("a", 2), ("b", 2))
    )
    assert first == second != other
