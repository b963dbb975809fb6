"""A damaged file is called that, and none of its values is quoted."""

import bz2
import gzip
import random

import duckdb
import pyarrow as pa
import pytest

from gates.errors import PlainError
from tests.sources.test_sources import iceberg_catalog
from tests.support.processes import run_rl
from tests.support.projects import write_files
from tests.support.sampling import read

COLUMNS = {"id": "integer", "name": "text"}
CSV = ("id,name\n" + "".join(f"{n},canary{random.Random(n).random()}\n" for n in range(400))).encode()
PACKED = gzip.compress(CSV, mtime=0)


def spoilt(content, at):
    return content[:at] + bytes(byte ^ 0x55 for byte in content[at : at + 4]) + content[at + 4 :]


def cause(folder, source=None):
    with pytest.raises(PlainError) as raised:
        read(folder, COLUMNS, source and {"raw": source})
    assert "canary" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize("encoding", [None, "utf-8"])
def test_gzip_that_is_cut_or_spoilt_anywhere_is_called_damaged(tmp_path, encoding):
    places = [*range(12, len(PACKED), len(PACKED) // 6), len(PACKED) - 6]
    for content in [PACKED + b"junk", *(PACKED[:at] for at in places), *(spoilt(PACKED, at) for at in places)]:
        (tmp_path / "t.csv.gz").write_bytes(content)
        assert "t.csv.gz, which is cut short or damaged" in cause(
            tmp_path, {"files": ".", "csv": {"encoding": encoding}}
        )


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.csv.gz", CSV, "is not a gzip file"),
        ("t.csv.gz", gzip.compress(PACKED), "gzip it once"),
        ("t.csv", PACKED, "which is compressed"),
        ("t.csv", bz2.compress(CSV), "which is compressed"),
        ("t.csv", bytes(5000), "is damaged or is no text file"),
        ("t.parquet", PACKED, "not Parquet"),
    ],
    ids=range(6),
)
def test_a_file_that_is_not_what_its_name_says(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    assert words in cause(tmp_path)


def test_rl_init_names_a_wrong_checksum(tmp_path):
    write_files(tmp_path, {"raw/t.csv.gz": spoilt(PACKED, len(PACKED) - 8)})
    done = run_rl("init", "--files", "raw=raw", cwd=tmp_path)
    assert "t.csv.gz, which is cut short or damaged" in done.stdout + done.stderr


def test_a_damaged_duckdb_file_is_not_said_to_be_in_use(tmp_path):
    file = tmp_path / "w.duckdb"
    with duckdb.connect(file) as connection:
        connection.execute("create table t as select range as id, 'canary' || range as name from range(400)")
    whole = file.read_bytes()
    for at in range(len(whole) // 8, len(whole), len(whole) // 3):
        file.write_bytes(spoilt(whole, at))
        assert "may be damaged" in cause(tmp_path, {"duckdb": "w.duckdb"})


@pytest.mark.parametrize("pattern", ["*.parquet", "snap-*.avro"])
def test_a_damaged_file_of_an_iceberg_table(tmp_path, pattern):
    catalog, source = iceberg_catalog(tmp_path)
    rows = pa.table({"id": [1], "name": ["canary"]})
    catalog.create_table("sales.t", rows.schema).append(rows)
    file = next(tmp_path.rglob(pattern))
    file.write_bytes(file.read_bytes()[:200])
    assert "cut short or damaged" in cause(tmp_path, source)
