"""Holds a stand-in for a git host, and the client that calls it, to the host's OpenAPI 3.0 description."""

import json
import os
import re
import sys
from functools import cache
from pathlib import Path

import jsonschema
import pytest
import yaml

_FILLERS = {"string": "x", "integer": 1, "number": 1, "boolean": False, "array": []}


@cache
def github_description(name):
    file = Path(sys.prefix, "github-api", f"{name}.json")
    if not file.exists():
        pytest.skip("No description of GitHub's API. `make tools` installs it with npm.")
    return Description(json.loads(file.read_bytes()))


@cache
def gitlab_description():
    """No package holds it, so it is used only where GITLAB_OPENAPI names a copy."""
    if not (file := os.environ.get("GITLAB_OPENAPI")):
        return None
    document = yaml.load(Path(file).read_bytes(), yaml.CSafeLoader)
    # It calls every field a string whose type nobody wrote down, and marks few of those that can be null.
    return Description(document, prefix="/api/v4", loose=True)


class Description:
    def __init__(self, document, prefix="", loose=False):
        self._document, self._prefix, self._loose = document, prefix, loose
        self._operations = {
            (method.upper(), _shape(path)): operation
            for path, methods in document["paths"].items()
            for method, operation in methods.items()
        }

    def operation(self, method, route):
        return self._operations.get((method, _shape(self._prefix + route)))

    def check_request(self, operation, query, body):
        parameters = {each["name"]: each for each in map(self._resolved, operation.get("parameters", []))}
        for name, value in query.items():
            assert parameters.get(name, {}).get("in") == "query", f"No query parameter {name}"
            schema = self._resolved(parameters[name]["schema"])
            self._validate(int(value) if schema.get("type") == "integer" else value, schema)
        if body is not None or operation.get("requestBody", {}).get("required"):
            schema = self._resolved(operation["requestBody"])["content"]["application/json"]["schema"]
            self._filled(body, schema)
            self._validate(body, schema)

    def whole_reply(self, operation, status, data):
        """`data` with all else that the description requires. It may hold no field that the description lacks."""
        # GitLab answers a POST with 201, also where its description says 200.
        described = operation["responses"].get(str(status)) or (self._loose and operation["responses"].get("200"))
        if status >= 400 and "content" not in self._resolved(described or {}):
            return data  # neither description lists every refusal
        schema = self._resolved(self._resolved(described)["content"]["application/json"]["schema"])
        if self._loose and isinstance(data, list) and schema.get("type") != "array":
            schema = {"type": "array", "items": schema}  # some lists are described by one item
        whole = self._filled(data, schema)
        self._validate(whole, schema, self._loose)
        return whole

    def _filled(self, data, schema):
        schema = self._resolved(schema)
        if choices := schema.get("oneOf") or schema.get("anyOf"):
            return self._first_that_fits(data, choices)
        if "allOf" in schema:
            parts = [self._resolved(part) for part in schema["allOf"]]
            properties = {name: each for part in parts for name, each in part.get("properties", {}).items()}
            schema = {"properties": properties, "required": [n for part in parts for n in part.get("required", [])]}
        if data is ...:
            if schema.get("nullable") or "enum" in schema:
                return schema.get("enum", [None])[0]
            data = _FILLERS.get(schema.get("type"), {})
        if isinstance(data, list) and "items" in schema:
            return [self._filled(item, schema["items"]) for item in data]
        if isinstance(data, dict) and (properties := schema.get("properties")):
            assert not data.keys() - properties.keys(), f"No fields {data.keys() - properties.keys()}"
            wanted = dict.fromkeys([] if self._loose else schema.get("required", []), ...) | data
            return {name: self._filled(value, properties.get(name, {})) for name, value in wanted.items()}
        return data

    def _first_that_fits(self, data, choices):
        for choice in choices:
            try:
                self._validate(filled := self._filled(data, choice), choice)
            except (AssertionError, jsonschema.ValidationError):
                continue
            return filled
        raise AssertionError(f"{data} fits no choice")

    def _validate(self, data, schema, loose=False):
        def unless_excused(check):
            def checked(validator, rule, value, schema):
                if not ((value is None and (loose or schema.get("nullable"))) or (loose and rule == "string")):
                    yield from check(validator, rule, value, schema)

            return checked

        plain = jsonschema.Draft4Validator
        keywords = {name: unless_excused(plain.VALIDATORS[name]) for name in ("type", "enum", "allOf")}
        keywords["$ref"] = lambda validator, _, value, schema: validator.descend(value, self._resolved(schema))
        keywords["oneOf"] = unless_excused(plain.VALIDATORS["anyOf"])  # GitHub's choices overlap
        if loose:
            keywords["required"] = lambda *_: ()
        jsonschema.validators.extend(plain, keywords)(schema).validate(data)

    def _resolved(self, node):
        while "$ref" in node:
            _, _, section, name = node["$ref"].split("/")
            node = self._document["components"][section][name]
        return node


def _shape(path):
    return re.sub(r"\{\w+\}", "{}", path)
