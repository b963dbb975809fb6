"""`rl schema`."""

import importlib
from typing import Any

import click

from console.cli.output import output_option, print_json

SCHEMAS = {
    "redline": "gates.project.schemas:SettingsFile",
    "catalog": "gates.project.schemas:CatalogFile",
    "pipeline": "gates.project.schemas:PipelineFile",
    "overlay": "gates.project.schemas:OverlayFile",
    "view": "gates.project.schemas:AssetEntry",
    "semantic": "gates.project.schemas:SemanticFile",
    "exposures": "gates.project.schemas:ExposuresFile",
    "policy": "gates.policy.language:Policy",
    "plane": "gates.plane.config:PlaneFile",
}


def json_schema(name: str) -> dict[str, Any]:
    module, attribute = SCHEMAS[name].split(":")
    made = getattr(importlib.import_module(module), attribute).model_json_schema()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **made}


@click.command()
@click.argument("name", type=click.Choice(list(SCHEMAS)))
@output_option()
def schema(name: str, output: str) -> None:
    """Print the JSON Schema of a YAML file, for an editor. It is JSON in either format."""
    print_json(json_schema(name))
