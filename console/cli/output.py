"""What every command shares: `-o`, JSON on standard output, and users' text made harmless for a terminal."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
    """Dataclasses print as their fields."""
    click.echo(json.dumps(document, indent=2, default=vars))


def progress(line: str) -> None:
    click.echo(plain(line), err=True)


@contextmanager
def progress_when_slow(first_step: str, every: float = 2) -> Iterator[Callable[[str], None]]:
    """Gives a function to tell it the present step. Quick work prints nothing."""
    step, started, done = first_step, time.monotonic(), threading.Event()

    def tell(line: str) -> None:
        nonlocal step
        step = line

    def keep_printing() -> None:
        while not done.wait(every):
            progress(f"[{time.monotonic() - started:3.0f} s] {step}")

    threading.Thread(target=keep_printing, daemon=True).start()
    try:
        yield tell
    finally:
        done.set()
