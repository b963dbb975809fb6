"""What `rl init` makes of a CSV file's first row and of its odd cells."""

import json
from decimal import Decimal

import pytest

from console.cli.catalog import diff
from console.cli.init import init
from gates.errors import PlainError
from tests.sources.test_init import columns, root, run  # noqa: F401 (a fixture)
from tests.support.projects import write_files
from tests.support.sampling import read

pytestmark = pytest.mark.usefixtures("root")

NO_HEADER = [
    "canary,42\nbo,7\n",
    "canary,2024-01-02\nbo,2024-01-03\n",
    "canary;1 Jan 2024\nbo;2 Jan 2024\n",
    "canary,$7\nbo,$8\n",
    "canary,true\nbo,false\n",
    "canary,1999\nbo,25\n",
    "canary,1999,2003\nbo,1987,2011\n",
    "canary,1,2\nbo,5,9\n",
    "canary,2024-01-02,2024-01-05\nbo,2024-02-02,2024-02-03\n",
    "canary@example.com,user\nbo@example.com,admin\n",
    "canary,member\nbo,admin\ncy,member\n",
    "C-17,canary\nC-2041,Bo\n",
    "4a402563-e919-444d-bb39-ede832fc1bd7,canary\n",
    "Canary Smith,Paris\nBo Jones,Rome\n",
    "canary,paris\nbo,rome\n",
    "CANARY,PARIS\nBO,ROME\n",
    "canary_smith,f\nbo_jones,m\n",
    "Canary,NO\nBo,SE\n",
    "Canary,Mexico City\nBo,Rome\n",
    "Canary,N/A\nBo,3\nCy,4\n",
    "Canary,\nBo,3\nCy,4\n",
    "Canary\nBo\n",
    "Canary,Paris\n",
    "id,,\nCanary,Paris,5\nBo,Rome,6\n",
]
HEADERS = [
    "Kundennr.,Anrede\n1,Frau\n",
    "Name,Stadt\nBo,Rom\n",
    "CountryCode,Demonym\nSE,Swede\n",
    "fruit,taste\nApple,Sweet\n",
    "FRUIT,TASTE\nApple,Sweet\n",
    "k,v\nx,v\n",
    "region,2024\nnorth,7\n",
    "Contact Point\nbo@example.com\n",
    "Nation,2022,2023,2024\nSE,1.5,2000,7\nDK,1,2,3\n",
    "Shop,31.01.2024,29.02.2024\nx,1,2\n",
    ",2023,2024\nx,1,2\n",
    "Pupil,1,2,3,4\nBo,5,5,2,1\n",
    "q1,q2\n5,3\n",
    "address1,address2\n1 High St,Flat 2\n",
    "order_id,weird_thing\n",
]


def adopted(folder, content):
    write_files(folder, {"data/t.csv": content, "data/other.csv": "id\n1\n"})
    return run(init, "--files", "raw=data")


@pytest.mark.parametrize("content", NO_HEADER)
def test_a_first_row_that_may_be_data_shows_nowhere(tmp_path, content):
    made = adopted(tmp_path, content)
    assert made["tables"] == ["raw.other"]
    assert "csv_tables: {t: {header_line: N}}" in made["problems"][0]
    write_files(tmp_path, {"catalog/t.yml": {"tables": [{"name": "raw.t", "columns": {"who": "text"}}]}})
    said = [made, run(diff), (tmp_path / "catalog/raw.yml").read_text()]
    for declared in (None, {"who": None}):
        with pytest.raises(PlainError) as raised:
            read(tmp_path / "data", declared)
        said.append(str(raised.value))
    assert "canary" not in json.dumps(said).lower()


@pytest.mark.parametrize("content", HEADERS)
def test_a_header_that_shows_itself_needs_no_setting(tmp_path, content):
    made = adopted(tmp_path, content)
    assert (made["tables"], made["problems"]) == (["raw.other", "raw.t"], [])


def test_a_setting_or_the_catalog_settles_a_header_that_does_not_show_itself(tmp_path):
    assert "could be data" in adopted(tmp_path, "Fruit,Taste\nApple,Sweet\n")["problems"][0]
    assert read(tmp_path / "data", {"fruit": None}) == {"fruit": ["Apple"]}
    write_files(tmp_path, {"catalog/t.yml": {"tables": [{"name": "raw.t", "columns": {"fruit": "text"}}]}})
    assert [(each["kind"], each["column"]) for each in run(diff)["drift"]] == [("undeclared_column", "taste")]
    (tmp_path / "catalog/t.yml").unlink()
    source = {"files": "data", "csv_tables": {"t": {"header_line": 1}}}
    write_files(tmp_path, {"plane.yml": {"sources": {"raw": source}}})
    assert run(init)["tables"] == ["raw.t"]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ("NA NO", "text"),
        ("NO NO", "text"),
        ("no", "text"),
        ("NA NA", "text"),
        ("NA No", "text"),
        ("YES NO NA", "text"),
        ("YES NO", "boolean"),
        ("No No", "boolean"),
        ("yes no n/a", "boolean"),
        ("TRUE FALSE NA", "boolean"),
    ],
)
def test_a_country_is_no_boolean(tmp_path, cells, kind):
    adopted(tmp_path, "id,a\n" + "".join(f"1,{cell}\n" for cell in cells.split()))
    assert columns(tmp_path)["raw.t"]["a"] == kind
    assert kind != "text" or read(tmp_path / "data", None)["a"] == cells.split()


@pytest.mark.parametrize("stray", ["#DIV/0!", "#WERT!", "#####", "Err:502", "ERROR", "-", "12..5"])
@pytest.mark.parametrize(("cell", "kind"), [("$1.50", "decimal(18,2)"), ("2024-01-02", "date")])
def test_a_stray_cell_that_makes_a_column_text_is_told_by_its_place(tmp_path, stray, cell, kind):
    (problem,) = adopted(tmp_path, f"id,a\n1,{cell}\n2,{cell}\n3,{stray}\n4,\n")["problems"]
    assert f"the column a as text, which would be {kind} but for 1 cell, at line 4 of t.csv" in problem
    assert stray not in problem
    assert columns(tmp_path)["raw.t"]["a"] == "text"


def test_the_advice_for_a_stray_cell_works(tmp_path):
    (problem,) = adopted(tmp_path, "id,a\n1,#REF!\n2,1.50\n3,#REF!\n")["problems"]
    assert "2 cells, the first at line 2" in problem
    source = {"raw": {"files": "data", "csv": {"nulls": ["#REF!"]}}}
    assert read(tmp_path, {"a": "decimal(18,2)"}, source) == {"a": [None, Decimal("1.50"), None]}


@pytest.mark.parametrize("cells", ["01234 98765 12345", "S M 38 40 42", "x 1", "01234 12345 n.a. 54321"])
def test_a_column_that_is_meant_as_text_gets_no_warning(tmp_path, cells):
    assert adopted(tmp_path, "id,a\n" + "".join(f"1,{cell}\n" for cell in cells.split()))["problems"] == []
