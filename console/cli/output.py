"""What every command shares: `-o`, and what goes to standard output and standard error."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from console.render import CI_FORMATS
from console.render.plain import plain
from gates.errors import PlainError

if TYPE_CHECKING:
    from gates.report.document import Report

F = TypeVar("F", bound=Callable[..., Any])


def output_option(*more: str) -> Callable[[F], F]:
    formats = click.Choice(["text", "json", *more])
    return click.option("-o", "--output", type=formats, default="text", show_default=True, help="Output format.")


def _formats_and_files(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> list[tuple[str, Path]]:
    formats = ("text", "json", *CI_FORMATS)
    wanted: list[tuple[str, Path]] = []
    for each in given:
        output, _, file = each.partition("=")
        if output not in formats or not file:
            raise click.BadParameter(f"Give it as FORMAT=FILE, where FORMAT is one of {', '.join(formats)}.")
        if not (path := Path(file).expanduser()).parent.is_dir() or path.is_dir():
            raise click.BadParameter(f"{file} is no file in a folder that exists.")
        if any(path.resolve() == other.resolve() for _, other in wanted):
            raise click.BadParameter(f"{file} is named twice.")
        wanted.append((output, path))
    return wanted


write_option = click.option(
    "--write",
    "files",
    multiple=True,
    metavar="FORMAT=FILE",
    callback=_formats_and_files,
    help="Also write the report to a file, in any format of -o. May be repeated.",
)


def print_json(document: object) -> None:
    """Dataclasses print as their fields."""
    click.echo(json.dumps(document, indent=2, default=vars))


def print_report(
    report: "Report",
    output: str,
    *,
    folder: str = "",
    impact_only: bool = False,
    files: Sequence[tuple[str, Path]] = (),
) -> None:
    from console.render.formats import in_pieces  # commands that print no report start sooner

    for piece in in_pieces(report, output, folder=folder, impact_only=impact_only):
        # JSON has no colours to strip, and looking for them takes longer than writing it.
        click.echo(piece, nl=False, color=True if output == "json" else None)
    click.echo()
    for form, path in files:
        pieces = in_pieces(report, form, folder=folder, impact_only=impact_only)
        try:
            with path.open("w", encoding="utf-8") as file:
                file.writelines(pieces if form == "json" else map(click.unstyle, pieces))
                file.write("\n")
        except OSError as error:
            raise PlainError(f"{path} cannot be written: {error.strerror}.") from None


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
