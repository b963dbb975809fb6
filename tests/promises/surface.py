"""What a release offers to programs, as sorted lines of text. Run as a script, it writes them into a folder."""

import ast
import importlib
import inspect
import json
import logging
import os
import pkgutil
import re
import sys
from pathlib import Path
from typing import TypeVar

import click
from pydantic import BaseModel


def python_names():
    """`module:name`, with its arguments if it is a function, a method or a class."""
    for package in ("changesets", "console", "gates"):
        top = Path(importlib.import_module(package).__file__).parent
        for file in top.rglob("*.py"):
            parts = file.relative_to(top.parent).with_suffix("").parts
            if "migrations" not in parts and parts[-1] != "__main__":
                module = ".".join(parts).removesuffix(".__init__")
                yield f"{module}:"
                yield from _defined_in(ast.parse(file.read_text()), f"{module}:")


def _defined_in(node, prefix):
    for statement in node.body:
        for name in _names_of(statement, in_class=isinstance(node, ast.ClassDef)):
            if name.startswith("_") or isinstance(
                thing := pkgutil.resolve_name(prefix + name), TypeVar | logging.Logger
            ):
                continue
            is_definition = isinstance(statement, ast.FunctionDef | ast.ClassDef)
            yield prefix + name + (spelled_arguments(thing) if is_definition else "")
            if isinstance(statement, ast.ClassDef) and name != "Meta":
                yield from _defined_in(statement, f"{prefix}{name}.")


def _names_of(statement, in_class):
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [] if statement.name == "Meta" else [statement.name]
    if isinstance(statement, ast.AnnAssign) and not in_class:  # a class's fields are its arguments
        return [statement.target.id]
    if isinstance(statement, ast.Assign):
        names = [each for target in statement.targets for each in ast.walk(target) if isinstance(each, ast.Name)]
        return [each.id for each in names if isinstance(each.ctx, ast.Store) and (each.id.isupper() or not in_class)]
    return []


def spelled_arguments(thing):
    """As in `(a, b=, *, c)`, where `=` marks an argument that may be left out."""
    if isinstance(thing, click.Command):
        return ""
    if inspect.isclass(thing) and issubclass(thing, BaseModel) and not thing.__pydantic_complete__:
        thing.model_rebuild()  # it has no signature until then
    try:
        parameters = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return ""
    words = []
    for each in parameters:
        if each.kind == each.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            words.append(each.name if each.default is each.empty else f"{each.name}=")
    return f"({', '.join(words)})"


def commands():
    from console.cli.main import rl

    yield from _command(rl, "rl")


def _command(command, path):
    yield path
    for place, argument in enumerate(each for each in command.params if isinstance(each, click.Argument)):
        yield f"{path} <{place}>"
        yield from [f"{path} needs <{place}>"] if argument.required else []
    for option in (each for each in command.params if isinstance(each, click.Option)):
        for flag in option.opts + option.secondary_opts:
            yield f"{path} {flag}" if option.is_flag else f"{path} {flag} VALUE"
            yield from (f"{path} {flag} {choice}" for choice in getattr(option.type, "choices", ()))
        yield from [f"{path} ${option.envvar}"] if option.envvar else []
        yield from [f"{path} needs {option.opts[0]}"] if option.required else []
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _command(command.get_command(context, name), f"{path} {name}")


def routes():
    from django.urls import get_resolver

    yield from _routes(get_resolver().url_patterns, "/")
    yield from _routes(importlib.import_module("console.web.oidc").urlpatterns, "/oidc/")


def _routes(patterns, prefix):
    for each in patterns:
        path = prefix + re.sub(r"<[^>]*>", "<>", str(each.pattern))
        yield from _routes(each.url_patterns, path) if hasattr(each, "url_patterns") else [path]


def api():
    """Each operation's parameters, and the keys and fixed words of what it takes and gives, the report included."""
    from console.api.urls import api

    document = json.loads(json.dumps(api.get_openapi_schema()))
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            name = f"{method.upper()} {path}"
            yield name
            for each in operation["parameters"]:
                yield from _keys(each["schema"], document, f"{name} {each['in']} {each['name']}")
                yield from [f"{name} needs {each['name']}"] if each["required"] else []
            for content in operation.get("requestBody", {}).get("content", {}).values():
                yield from _keys(content["schema"], document, f"{name} takes ", is_input=True)
            for content in operation["responses"]["200"].get("content", {}).values():
                yield from _keys(content["schema"], document, f"{name} gives ")


def file_keys():
    """The keys and fixed words of each kind of YAML file."""
    from click.testing import CliRunner

    from console.cli.main import rl

    command = rl.get_command(click.Context(rl), "schema")
    for kind in next(each for each in command.params if isinstance(each, click.Argument)).type.choices:
        document = json.loads(CliRunner().invoke(command, [kind], catch_exceptions=False).stdout)
        yield from _keys(document, document, f"{kind} ", is_input=True)


def _keys(schema, document, path, is_input=False, inside=()):
    if not isinstance(schema, dict):
        return
    yield path.strip()
    if (reference := schema.get("$ref")) and reference not in inside:
        target = document
        for step in reference.split("/")[1:]:
            target = target[step]
        yield from _keys(target, document, path, is_input, (*inside, reference))
    for word in schema.get("enum", [schema["const"]] if "const" in schema else []):
        yield f"{path} = {json.dumps(word)}"
    yield from (f"{path.strip()} needs {key}" for key in schema.get("required", ()) if is_input)
    parts = [(f".{key}", part) for key, part in schema.get("properties", {}).items()]
    parts += [("", part) for way in ("anyOf", "oneOf", "allOf") for part in schema.get(way, ())]
    parts += [("[]", schema.get("items")), (".*", schema.get("additionalProperties"))]
    for step, part in parts:
        yield from _keys(part, document, path + step, is_input, inside)


def tasks():
    """A plane of one release may talk to the workers of another."""
    from console.celery import app
    from gates.runs.messages import PLANE_RUN, plane_queue

    app.loader.import_default_modules()
    yield from (f"task {name}" for name in app.tasks if not name.startswith("celery."))
    yield f"task {PLANE_RUN}"
    yield f"queue {app.conf.task_default_queue}"
    yield f"queue {plane_queue('ENVIRONMENT')}"


def key_paths(value, path=""):
    """Those of a JSON document."""
    if isinstance(value, dict):
        return {each for key, part in value.items() for each in (f"{path}.{key}", *key_paths(part, f"{path}.{key}"))}
    return {each for part in value for each in key_paths(part, f"{path}[]")} if isinstance(value, list) else set()


LISTS = {"commands": commands, "routes": routes, "api": api, "file-keys": file_keys, "tasks": tasks}

if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    for title, lines in (LISTS | {"names": python_names}).items():
        Path(sys.argv[1], f"{title}.txt").write_text("".join(f"{line}\n" for line in sorted(set(lines()))))
