"""`rl doctor`."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click

from console.cli.output import output_option
from console.cli.serve import home_option, say
from console.client import login_file
from console.doctor import Observation, as_lines, machine
from console.home import find_home
from gates.errors import PlainError


@click.command()
@home_option()
@click.option("--plane", type=click.Path(path_type=Path), help="A plane file to try.  [default: ./plane.yml, if there]")
@output_option()
def doctor(home: Path | None, plane: Path | None, output: str) -> int:
    """Say what is missing, and how to mend it: on this machine, its plane file, its login and its server.

    Exits 1 if there is a problem.
    """
    found = list(_observe(home, plane))
    healthy = all(each.state != "problem" for each in found)
    say(output, {"ok": healthy, "checks": [asdict(each) for each in found]}, *as_lines(found))
    return 0 if healthy else 1


def _observe(home: Path | None, plane: Path | None) -> Iterator[Observation]:
    yield machine.git()
    yield machine.postgres()
    if plane or Path("plane.yml").exists():
        yield from machine.plane_file(plane or Path("plane.yml"))
    if os.environ.get("RL_URL") or login_file().exists():
        yield machine.login()
    folder = home or find_home()
    if os.environ.get("DATABASE_URL") or (folder / "redline.sqlite3").exists():
        yield from _server(folder)
    else:
        remedy = "Start one with rl serve, or name its home with --home."
        yield Observation("server", "problem" if home else "note", f"There is none in {folder}.", remedy)


def _server(home: Path) -> Iterator[Observation]:
    from console.server.startup import load_django

    try:
        load_django(home)
    except PlainError as error:
        yield Observation("settings", "problem", str(error))
        return
    from console.doctor.server import server

    yield from server()
