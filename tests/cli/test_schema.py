import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from console.cli.schema import SCHEMAS, json_schema
from tests.support.processes import ROOT
from tests.support.projects import plane_file

DEMO_FILES = {
    "redline": "redline.yml",
    "catalog": "catalog/*.yml",
    "pipeline": "pipelines/*/pipeline.yml",
    "view": "views/*.yml",
    "semantic": "semantic/*.yml",
    "exposures": "exposures.yml",
    "policy": "policy.yml",
}


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_shipped_schema_is_current_and_refuses_a_typo(name):
    shipped = json.loads((ROOT / f"docs/schemas/{name}.json").read_text())
    assert shipped == json_schema(name), f"Run: rl schema {name} > docs/schemas/{name}.json"
    assert "additionalProperties" in {error.validator for error in Draft202012Validator(shipped).iter_errors({"x": 1})}


@pytest.mark.parametrize(("name", "pattern"), DEMO_FILES.items())
def test_the_demos_files_fit(name, pattern):
    documents = [yaml.safe_load(path.read_text()) for path in (ROOT / "console/demo/shop").glob(pattern)]
    assert {Draft202012Validator(json_schema(name)).is_valid(document) for document in documents} == {True}


def test_a_plane_file_fits():
    assert Draft202012Validator(json_schema("plane")).is_valid(plane_file("duckdb", "postgres"))
