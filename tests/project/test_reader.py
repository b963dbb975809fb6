import pytest

from gates.project import reader
from gates.project.reader import read_project
from gates.project.tree import Tree, read_folder
from tests.support.projects import shop_files, shop_project, shop_tree, write_files

ORDERS = "select id from raw.orders"


def fault(files, models=None):
    (finding,) = shop_project(models, files).unreadable
    return finding


def test_reads_every_kind_of_file():
    project = shop_project(
        {"m": {"sql": ORDERS, "columns": {"ID": "bigint", "Total Amount": {"meta": {"pii": True}}}}},
        {
            "views/v.yaml": {"name": "Marts.V", "sql": "v.sql"},
            "views/v.sql": ORDERS,
            "semantic/s.yml": {"name": "sales", "table": "orders", "measures": {"n": "count(*)"}},
            "exposures.yml": {"exposures": [{"name": "board", "depends_on": ["MARTS.M", "sales"], "owner": "bi"}]},
        },
        search_path=["raw"],
    )
    assert project.unreadable == ()
    assert {name: model.kind for name, model in project.models.items()} == {
        "marts.m": "asset",
        "marts.v": "view",
        "sales": "semantic_model",
    }
    assert [column.name for column in project.models["marts.m"].columns] == ["id", "Total Amount"]
    assert project.models["marts.m"].column_meta == {"Total Amount": {"pii": True}}
    assert project.models["sales"].table == "raw.orders"
    assert project.exposures["board"].depends_on == ("marts.m", "sales")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_marks_and_crlf_are_ordinary(encoding):
    clean = shop_files({"m": "select 'é' as id\nfrom raw.orders\n"})
    saved = {path: text.decode().replace("\n", "\r\n").encode(encoding) for path, text in clean.items()}
    project = read_project(Tree(saved))
    assert project.tables == read_project(Tree(clean)).tables
    assert project.models["marts.m"].statement.text == "select 'é' as id\r\nfrom raw.orders\r\n"


def test_on_and_no_are_names_where_a_name_is_wanted_and_flags_in_labels():
    project = shop_project(
        files={
            "catalog/x.yml": "tables:\n- name: x.t\n  columns: {on: text, no: int, 2024: int}\n  meta: {pii: yes}",
            "semantic/s.yml": "name: no\ntable: x.t\ndimensions: {no: no}",
        }
    )
    assert [column.name for column in project.tables["x.t"].columns] == ["on", "no", "2024"]
    assert project.tables["x.t"].meta == {"pii": True}
    assert "(no\n" in project.models["no"].statement.text


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("assets:\n- name: a.b\n  sql: b.sql\n  colums: {}", 4, "`colums`. The nearest known key is `columns`"),
        ("assets:\n- name: a.b\n  sql: b.sql\n  sql: c.sql", 4, "`sql` is repeated"),
        ("# größe 李雷\nassets:\n- name: a.b", 3, "`sql` is missing"),
        ("assets:\n- name: a.b\n  sql: b.sql\n  engines: []", 4, "`engines` is empty"),
        ("assets:\n- name: a.b\n  sql: b.sql\n  engines: [oracle]", 4, "Unknown engine `oracle`"),
        ("assets:\n- name: a b\n  sql: b.sql", 2, "not a table name"),
        ("assets:\n- name: a.b\n  sql: b.sql\n  columns: {id: int, ID: int}", 4, "`ID` is repeated"),
        ("assets: 3", 1, "`assets` should be a list"),
        ("- a", 1, "The file should be a mapping"),
        ("assets: [\n", 2, "not valid YAML"),
        ("assets: []\n---\nassets: []", 3, "second YAML document"),
        ("assets: !!python/object:os.system []", 1, "tags are not read"),
        ("assets: &a [*a]", 1, "no anchor"),
        ("\nassets: \x01", 2, "does not allow this character"),
        (b"\n# caf\xe9", 1, "not UTF-8 text (see line 2)"),
        pytest.param("[" * 500, 1, "nested deeper", id="deep"),
        pytest.param("#" * 9_000_000, 1, "limit of 8 MiB", id="large"),
        pytest.param(
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            17,
            "aliases stand for more",
            id="laughs",
        ),
    ],
)
def test_a_manifest_that_does_not_load_is_named_with_its_line(text, line, words):
    finding = fault({"pipelines/p/pipeline.yml": text})
    assert (finding.file, finding.line, finding.model) == ("pipelines/p/pipeline.yml", line, None)
    assert words in finding.message


def test_anchors_and_merges_are_read():
    text = "assets:\n- &a {name: a.a, sql: m.sql, meta: {tier: 1}}\n- {<<: *a, name: a.b}"
    project = shop_project({"m": ORDERS}, {"pipelines/p/pipeline.yml": text})
    assert project.models["a.b"].meta == {"tier": 1}


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("gone.sql", "points at no file"),
        ("../outside.sql", "leads outside"),
        ("/etc/passwd", "leads outside"),
        ("link.sql", "leads outside"),
        ("up/outside.sql", "leads outside"),
        ("loop.sql", "leads outside"),
    ],
)
def test_sql_that_cannot_be_got_at(sql, words):
    files = shop_files(
        files={"pipelines/outside.sql": ORDERS, "pipelines/p/pipeline.yml": f"assets:\n- name: a.b\n  sql: {sql}"}
    )
    links = {"pipelines/p/link.sql": "../outside.sql", "pipelines/p/up": "..", "pipelines/p/loop.sql": "loop.sql"}
    project = read_project(Tree(files, links))
    (finding,) = project.unreadable
    assert (finding.model, finding.line, finding.column) == ("a.b", 3, 8)
    assert words in finding.message
    assert project.models["a.b"].statement is None


def test_a_link_inside_the_pipeline_is_followed(tmp_path):
    write_files(tmp_path, shop_files({"m": "select 1 as one"}, {"pipelines/p/sub/real.sql": ORDERS}))
    (tmp_path / "pipelines/p/m.sql").unlink()
    (tmp_path / "pipelines/p/m.sql").symlink_to("sub/real.sql")
    assert read_project(read_folder(tmp_path)).models["marts.m"].statement.text == ORDERS


def test_a_link_in_place_of_a_pipeline_is_not_passed_over():
    (finding,) = read_project(Tree(shop_files(), {"pipelines/q": "../elsewhere"})).unreadable
    assert finding.file == "pipelines/q"


def test_an_overlay_replaces_only_its_keys_in_its_environment():
    tree = shop_tree(
        {"m": {"sql": ORDERS, "meta": {"tier": 1}}},
        {
            "pipelines/p/overlays/dev.yml": {"assets": [{"name": "marts.m", "sql": "dev.sql"}]},
            "pipelines/p/dev.sql": "select 1 as id",
        },
    )
    dev = read_project(tree, "dev").models["marts.m"]
    assert (dev.statement.text, dev.meta, dev.overlay) == (
        "select 1 as id",
        {"tier": 1},
        "pipelines/p/overlays/dev.yml",
    )
    assert read_project(tree, "prod").models["marts.m"].statement.text == ORDERS


def test_an_overlay_of_no_asset_is_a_fault():
    assert "no such asset" in fault({"pipelines/p/overlays/prod.yml": {"assets": [{"name": "marts.x"}]}}).message


def test_one_name_is_declared_once():
    view = {"views/v.yml": {"name": "marts.M", "sql": "v.sql"}, "views/v.sql": ORDERS}
    assert "already declared in pipelines/p/pipeline.yml" in fault(view, {"m": ORDERS}).message
    assert "Both" in fault({"redline.yaml": "version: 1"}).message


def test_too_many_models_are_refused(monkeypatch):
    monkeypatch.setattr(reader, "MAX_MODELS", 2)
    assert "limit of 2 models" in fault({}, dict.fromkeys("abcd", ORDERS)).message


@pytest.mark.parametrize(
    ("scalar", "line", "column"),
    [
        ("sum(é + amont)", 4, 18),
        ("'sum(''x'' + amont)'", 4, 23),
        ('"sum(\\"x\\" +\\tamont)"', 4, 24),
        ("|  # amont\n    sum(x\n      + amont)", 6, 9),
        (">-\n    sum(x\n    + amont)", 6, 7),
        ("&a sum(amont)", 4, 17),
    ],
)
def test_a_semantic_model_knows_its_places_in_the_yaml(scalar, line, column):
    text = f"name: s\ntable: raw.orders\nmeasures:\n  total: {scalar}\n"
    statement = shop_project(files={"semantic/s.yml": text}).models["s"].statement
    start = statement.text.index("amont")
    finding = statement.finding(start, start + 5, "rule", "message")
    assert (finding.file, finding.line, finding.column, finding.construct) == ("semantic/s.yml", line, column, "amont")
    assert finding.excerpt[-1].text[finding.excerpt[-1].start : finding.excerpt[-1].end] == "amont"
