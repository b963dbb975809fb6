"""YAML as people type and paste it: it is read as meant, or the message names the cause at its line."""

import copy

import pytest
import yaml

from gates.plane.config import PlaneFile
from gates.policy.language import Policy
from gates.project import schemas
from gates.project.yaml_file import YamlError, load_yaml

CATALOG = """\
tables:
  - name: raw.orders
    key: [id, line]
    columns:
      id: integer
      line: integer
    tests:
      - not_null: id
  - name: raw.refunds
    columns:
      id: integer
"""


def read(text, schema=schemas.CatalogFile):
    return load_yaml("f.yml", text.encode(), schema)[0]


def fault(text, schema=schemas.CatalogFile):
    with pytest.raises(YamlError) as raised:
        read(text, schema)
    return raised.value.findings[0]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("typed", "name"),
    [("\t", "a tab"), ("\xa0", "U+00A0"), ("\u202f", "U+202F"), (" \u200b", "zero-width"), (" \ufeff", "byte-order")],
)
def test_an_odd_space_in_any_place_is_harmless_or_a_letter_or_is_named_at_its_line(typed, name, line_end):
    text = CATALOG.replace("\n", line_end)
    spaces = [(at, at + 1) for at, character in enumerate(text) if character == " "]
    ends = [(at, at) for at in range(len(text)) if text.startswith(line_end, at)]
    refused = 0
    for start, end in spaces + ends:
        try:
            loaded = read(text[:start] + typed + text[end:])
            assert loaded == read(text) or ascii(typed[-1])[1:-1] in ascii(loaded)
        except YamlError as error:
            found, refused = error.findings[0], refused + 1
            assert (found.line, name in found.message) == (text.count("\n", 0, start) + 1, True), (start, found)
    assert refused > 20


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("raw.orders", "“raw.orders”", 2, "curly quotes"),
        ("key: [id, line]", "‘key’: [id, line]", 3, "curly quotes"),
        ("key: [id, line]", "description: “Note: orders”", 3, "curly quotes"),
        ("key: [id, line]", "description: Note: orders", 3, "holds a colon must be in quotes"),
        ("key: [id, line]", "meta:\n      critical:\xa0true", 4, "no-break space"),
        ("key: [id, line]", "description: `orders`", 3, "must be in quotes"),
        ("key: [id, line]", "description: * orders", 3, "the character *"),
        ("tables:", "```yaml\ntables:", 1, "Markdown"),
        ("key: [id, line]", "description: 'orders", 3, "never closed"),
        ("key: [id, line]", 'description: "C:\\data"', 3, "backslash"),
        ("key: [id, line]", "key: [id, line", 4, "not closed"),
        ("line: integer", "line:integer", 6, "a colon and then a space"),
        ("    tests:", "   tests:", 7, "indentation"),
        ("    tests:", "<<<<<<< HEAD\n    tests:", 7, "conflict markers"),
        ("raw.refunds", "raw.refunds\x00", 9, "save it as UTF-8"),
        ("raw.refunds", "", 9, "`name` is empty"),
    ],
)
def test_a_slip_is_told_in_plain_words(old, new, line, words):
    found = fault(CATALOG.replace(old, new))
    assert (found.line, words in found.message) == (line, True), found


def test_prose_and_quoted_text_are_kept_and_a_label_is_read_as_it_looks():
    entry = "description: “Sales”:\xa0all\xa0\n    meta: {critical: true\xa0, team: “finance”, kept: '“a”\u200b'}"
    table = read("\ufeff" + CATALOG.replace("key: [id, line]", entry)).tables[0]
    assert table.description == "“Sales”:\xa0all\xa0"
    assert table.meta == {"critical": True, "team": "finance", "kept": "“a”\u200b"}


def test_a_rule_that_only_looks_right_is_not_left_to_match_nothing():
    rule = "{id: a, action: {type: block}, predicate: {change: {field: model, op: eq, value: X}}}"
    policy = f"version: 1\nrules: [{rule}]"
    for pasted in ("“marts.a”", "marts.\u200ba"):
        assert read(policy.replace("X", pasted), Policy) == read(policy.replace("X", "marts.a"), Policy)


def test_a_column_may_have_a_name_with_an_odd_character():
    columns = read(CATALOG.replace("line: integer", "line\xa0: integer\n      “a”: text")).tables[0].columns
    assert list(columns) == ["id", "line\xa0", "“a”"]


TABLE = {"name": "a.b", "columns": {"id": {"type": "integer"}}, "tests": [{"not_null": "id"}]}
RULE = {"id": "a", "predicate": {"reach": {"kind": "model"}}, "action": [{"type": "block"}]}
FILES = {
    schemas.SettingsFile: {"version": 1, "dbt": {}},
    schemas.CatalogFile: {"tables": [TABLE]},
    schemas.PipelineFile: {"assets": [TABLE | {"sql": "b.sql"}]},
    schemas.OverlayFile: {"assets": [TABLE]},
    schemas.SemanticFile: {"name": "a", "table": "a.b", "measures": {"n": "count(*)"}},
    schemas.ExposuresFile: {"exposures": [{"name": "a", "depends_on": ["a.b"], "owner": {"name": "b"}}]},
    Policy: {"version": 1, "defaults": {}, "rules": [RULE]},
    PlaneFile: {
        "engines": {"duckdb": {}, "postgres": {"dsn": "x"}},
        "sources": {"raw": {"files": "raw", "csv": {}}},
        "sample": {},
        "limits": {},
        "whole": {},
    },
}


def keys_left_out(read_as, written, path=()):
    """The place of each key that the schema has and the document does not."""
    fields = {each.alias or name: name for name, each in getattr(type(read_as), "model_fields", {}).items()}
    if isinstance(written, dict):
        yield from ((*path, key) for key in fields.keys() - written.keys())
    for key in written if isinstance(written, dict) else range(len(written)) if isinstance(written, list) else ():
        yield from keys_left_out(getattr(read_as, fields[key]) if fields else read_as[key], written[key], (*path, key))


@pytest.mark.parametrize("schema", FILES, ids=lambda schema: schema.__name__)
def test_an_optional_key_that_is_left_empty_counts_as_left_out(schema):
    plain = read(yaml.safe_dump(FILES[schema]), schema)
    # A test has one kind, so a second is a slip even when it is empty.
    places = [each for each in keys_left_out(plain, FILES[schema]) if "tests" not in each[:-1] or "severity" in each]
    assert places
    for *path, key in places:
        inner = document = copy.deepcopy(FILES[schema])
        for step in path:
            inner = inner[step]
        inner[key] = None
        assert read(yaml.safe_dump(document).replace(": null", ":"), schema).model_dump() == plain.model_dump(), key
