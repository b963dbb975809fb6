"""`rl`: finds a command by name and imports only that one, so that `rl gates` and `rl --help` start at once."""

import atexit
import gc
import importlib
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import click
from click.shell_completion import CompletionItem

from console.cli.faults import sentence_for
from gates.common.imports import do_without_data_frames
from gates.release import RELEASE

# Heading -> name -> (module:attribute under console.cli, summary).
COMMANDS: dict[str, dict[str, tuple[str, str]]] = {
    "On a working tree": {
        "init": ("init:init", "Start a project from existing data."),
        "check": ("check:check", "Run the gates, impact and policy, with no server."),
        "impact": ("impact:impact", "Say what a change means and reaches; needs no data."),
        "catalog": ("catalog:catalog", "Compare the catalog with the data."),
        "policy": ("policy:policy", "Start, validate and replay a policy."),
        "metabase-extract": ("metabase:metabase_extract", "Take a snapshot of what Metabase reads."),
        "schema": ("schema:schema", "Print the JSON Schema of a YAML file."),
        "mcp": ("mcp:mcp", "Give a coding agent these checks as tools."),
        "completion": ("completion:completion", "Print shell completion."),
    },
    "Against a server": {
        "login": ("login:login", "Save a server's address and a token."),
        "propose": ("change_sets:propose", "Open a change set for a branch."),
        "list": ("change_sets:list_change_sets", "List change sets."),
        "gates": ("change_sets:gates", "Show what the gates said of a change set."),
        "submit": ("change_sets:submit", "Ask the gates again, and submit for review."),
        "check-again": ("change_sets:check_again", "Ask the gates again, and submit nothing."),
        "approve": ("change_sets:approve", "Approve a change set."),
        "apply": ("change_sets:apply", "Merge an approved change set."),
        "sync": ("change_sets:sync", "Fetch the environments' branches now."),
        "upload": ("upload:upload", "Upload dbt's artifacts for a commit."),
    },
    "Running a server": {
        "demo": ("demo:demo", "Serve an example project with ready change sets."),
        "serve": ("serve:serve", "Run the web server, workers and sync."),
        "worker": ("serve:worker", "Run a worker on its own."),
        "plane": ("plane:plane", "Run a plane beside the data."),
        "admin": ("admin:admin", "Manage environments, users, grants and tokens."),
        "doctor": ("doctor:doctor", "Say what is missing, and how to mend it."),
    },
}
_BY_NAME = {name: entry for group in COMMANDS.values() for name, entry in group.items()}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_BY_NAME)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _BY_NAME:
            return None
        if cmd_name in ("check", "impact") and not ctx.resilient_parsing:
            from gates.sandbox.pool import STATIC

            STATIC.warm()  # its imports then run beside ours
        module, attribute = _BY_NAME[cmd_name][0].split(":")
        command: click.Command = getattr(importlib.import_module(f"console.cli.{module}"), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, group in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name, summary) for name, (_, summary) in group.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [CompletionItem(name, help=entry[1]) for name, entry in _BY_NAME.items() if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(RELEASE, prog_name="rl")
def rl() -> None:
    """Redline: review SQL changes behind four gates and a policy."""


def main() -> NoReturn:
    """Exit 1 means a failed gate or a refusal, so every fault of `rl` itself exits 2."""
    # Most commands end within a second, much of it spent importing.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    do_without_data_frames()
    try:
        with _unwinding_at_signals():
            exit_code = rl.main(prog_name="rl", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _fail(error.format_message())
    except click.Abort:
        sys.exit(130)
    except Exception as error:
        _fail(sentence_for(error))
    sys.exit(exit_code if isinstance(exit_code, int) else 0)


class _Stopped(BaseException):
    pass


@contextmanager
def _unwinding_at_signals() -> Iterator[None]:
    """SIGTERM and a hang-up still end the process, but once it has removed its copies of rows. A second one at once."""
    received = []
    # Under nohup a hang-up is ignored, and stays so.
    stops = [each for each in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) == signal.SIG_DFL]

    def restore() -> None:
        for each in stops:
            signal.signal(each, signal.SIG_DFL)

    def stop(number: int, frame: object) -> None:
        received.append(number)
        restore()
        raise _Stopped

    for each in stops:
        signal.signal(each, stop)
    try:
        yield
    finally:
        restore()
        if received:  # a library may have turned the exception into one of its own
            signal.raise_signal(received[0])
            sys.exit(128 + received[0])  # a container's first process is not ended by its own signal


def _fail(sentence: str) -> NoReturn:
    line = "".join(char if char.isprintable() else " " for char in sentence)
    click.echo(f"rl: {line}", err=True)
    sys.exit(2)
