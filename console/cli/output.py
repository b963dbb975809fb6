"""What every command shares: `-o`, JSON on standard output, and users' text made harmless for a terminal."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def output_option(*more: str) -> Callable[[F], F]:
    formats = click.Choice(["text", "json", *more])
    return click.option("-o", "--output", type=formats, default="text", show_default=True, help="Output format.")


def plain(text: str) -> str:
    """Control characters, escape sequences among them, become one visible character each, so columns hold."""
    return "".join(char if char.isprintable() else " " if char.isspace() else "\ufffd" for char in text)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def progress(line: str) -> None:
    click.echo(plain(line), err=True)
