"""What every `rl admin` command shares. Django's models can be imported only once a command runs."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

from console.cli.output import output_option, progress
from console.cli.serve import home_option, say
from console.cli.table import table_lines

Row = dict[str, Any]


class Said:
    """A command's answer, as a JSON document and as lines of text."""

    def __init__(self, document: Mapping[str, object], *lines: str) -> None:
        self.document, self.lines = document, lines


def listed(name: str, rows: Sequence[Row], *columns: str) -> Said:
    return Said({name: rows}, *(table_lines(columns, rows) or [f"No {name}."]))


def on_server(*, migrate: bool = True) -> Callable[[Callable[..., Said]], Callable[..., None]]:
    """Adds `--home` and `-o`, starts Django, and prints the answer."""

    def decorate(command: Callable[..., Said]) -> Callable[..., None]:
        @home_option(variable=None)
        @output_option()
        @wraps(command)
        def run(home: Path | None, output: str, **arguments: object) -> None:
            from console.server.startup import database_faults, load_django, start_django

            # Both may also stand right after `rl admin`.
            earlier_home, earlier_output = click.get_current_context().obj
            home, output = home or earlier_home, earlier_output if output == "text" else output
            if not migrate:
                load_django(home)
            elif start_django(home):
                progress(f"Started a new database for {os.environ['RL_HOME']}. For another server's, give --home.")
            with database_faults():
                said = command(**arguments)
            say(output, said.document, *said.lines)

        return run

    return decorate


def environment_option(command: Callable[..., None]) -> Callable[..., None]:
    return click.option("--env", "environment", default="prod", show_default=True, help="The environment.")(command)
