import re
from collections.abc import Iterator

from gates.dialect.rule import Place, Refusal, Rule, Subject

_FILE = re.compile(r"[/\\*]|\.(csv|tsv|parquet|jsonl|ndjson|xlsx|duckdb|gz|zst)$|\..*\..*\.json$")
_FUNCTION = re.compile(
    r"read_(csv|json|ndjson|parquet|text|blob|xlsx?|avro|arrow|duckdb|files|single|kafka|kinesis)\w*"
    r"|(parquet|iceberg|dblink|postgres|mysql|sqlite|pg_ls|pg_read|pg_file)_\w+|(delta|arrow|pandas)_scan\w*"
    r"|lo_(import|export|get|put|open|close|creat|create|unlink|from_bytea)|loread|lowrite|pg_stat_file"
    r"|glob|sniff_csv|st_read\w*|dblink|load_file|external_query|open(rowset|query|datasource)|cloud_files"
    r"|get_presigned_url|build_(stage|scoped)_file_url|infer_schema|http_(get|post|put|request)"
)
# In FROM, extensions name their readers like this.
_READER = re.compile(r"read_\w+|\w+_scan")


def check(subject: Subject) -> Iterator[Refusal]:
    outline = subject.outline
    places: list[Place] = [
        *outline.hazard("file"),
        *(table for table in outline.tables if _FILE.search(".".join(table.parts))),
        *(call for call in outline.calls if opens_files(call.bare_name, call.clause == "table")),
        *(member for member in subject.members_called if opens_files(member.name)),
    ]
    instead = "Declare the data as a source table, and read that by name."
    for place in places:
        yield Refusal(place, "This reaches a file or another database.", instead)


def opens_files(function: str, in_from: bool = False) -> bool:
    return bool(_FUNCTION.fullmatch(function) or (in_from and _READER.fullmatch(function)))


RULE = Rule(
    name="no-files",
    summary="A model reads no file, stage, address or other database, and no declaration in `redline.yml` changes "
    "that.",
    bad="select i from read_csv('t.csv')",
    good="select i from t",
    check=check,
)
