"""`files: s3://…`, on a real S3 server."""

import duckdb
import pyarrow.parquet as pq
import pytest

from gates.errors import PlainError
from gates.plane.sources.extract import Demand
from gates.plane.sources.registry import source_for
from gates.plane.sources.settings import SourceSettings
from gates.project.model import Column
from tests.support.cluster_projects import judged, plane_with
from tests.support.clusters import S3_LOGIN, s3_server

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def folder():
    (folder := s3_server()[0] / "lake" / "raw").mkdir(parents=True)
    rows = "select i as id, 'v' || i as v, i % 4 as part from range(4000) r(i)"
    duckdb.sql(f"copy ({rows}) to '{folder}/events' (format parquet, partition_by (part))")
    (folder / "rates.csv").write_text("Part;Rate\n0;1,5\n1;2,5\n")
    return folder


@pytest.fixture
def address(folder, monkeypatch):
    variables = dict(zip(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), S3_LOGIN, strict=True))
    for name, value in (variables | {"AWS_EC2_METADATA_DISABLED": "true", "no_proxy": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)
    return f"s3://lake/raw?region=us-east-1&scheme=http&endpoint_override={s3_server()[1]}"


def source(place, tmp_path):
    return source_for("raw", SourceSettings(files=str(place)), tmp_path)


def test_it_reads_as_the_same_folder_on_disk_does(address, folder, tmp_path):
    with source(address, tmp_path) as there, source(folder, tmp_path) as here:
        assert there.tables() == here.tables() == ["events", "rates"]
        for table in here.tables():
            assert there.columns(table) == here.columns(table)
            asked = table, here.columns(table), 10**6, float("inf")
            assert there.count(*asked) == here.count(*asked)


def test_only_the_rows_and_columns_asked_for_are_copied(address, tmp_path):
    with source(address, tmp_path) as there:
        files = there.extract("events", Demand((Column("id"), Column("part")), 1500, tmp_path)).files
    assert [(each.num_rows, each.schema.names) for each in map(pq.read_metadata, files)] == [
        (1000, ["id"]),
        (500, ["id"]),
    ]


def test_a_change_is_judged_on_it_and_a_new_object_is_noticed(address, folder, tmp_path):
    tables = [
        {"name": "raw.events", "columns": {"id": "bigint", "part": "integer"}},
        {"name": "raw.rates", "columns": {"part": "integer", "rate": "decimal(4,1)"}},
    ]
    model = {"m": {"sql": "select id, rate from raw.events join raw.rates using (part)", "key": ["id"]}}
    with plane_with(tmp_path, {"duckdb": {}}, {"raw": {"files": address}}) as plane:
        dry_run = judged(plane, model, tables=tables).gates[2]
        assert (dry_run.state, dry_run.evidence.models[0].rows_out) == ("passed", 2000)
        duckdb.sql(f"copy (select 0::bigint as id) to '{folder}/events/part=0/more.parquet'")
        assert judged(plane, model, tables=tables).gates[2].state == "failed"


@pytest.mark.parametrize("wrong", [("lake/raw", "lake/absent"), ("s3://", "s3://redline:wrong@")])
def test_a_wrong_folder_or_login_is_said(address, tmp_path, wrong):
    with (
        pytest.raises(PlainError, match="The source raw cannot be read: S3"),
        source(address.replace(*wrong), tmp_path) as there,
    ):
        there.tables()
