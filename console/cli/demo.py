"""`rl demo`."""

import fcntl
import json
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from console.cli.output import output_option
from console.cli.serve import home_option, port_option, say
from console.cli.table import table_lines
from console.home import default_home, make_home, write_private
from console.server.listener import listen
from console.server.serving import claim_public_url, run_server
from gates.errors import PlainError
from gates.plane.engines.postgres.cluster import INSTALL_HINT, find_binaries


@click.command()
@home_option("~/.local/share/redline-demo", variable=None)
@port_option()
@output_option()
def demo(home: Path | None, port: int, output: str) -> None:
    """Serve an example shop with ready change sets, until Ctrl-C. A home that exists is reused."""
    os.environ.setdefault("RL_LOG_LEVEL", "warning")
    os.environ.setdefault("RL_LOG_FORMAT", "text")
    os.environ.setdefault("RL_SYNC_SECONDS", "5")
    with listen("127.0.0.1", port) as listener, _only_demo(home or default_home("redline-demo")) as home:
        # Whoever waits for this file must not find the last start's.
        (home / "demo.json").unlink(missing_ok=True)
        url, with_postgres = claim_public_url(listener), find_binaries() is not None
        from console.server.startup import start_django

        start_django(home)
        from console.demo.seed import seed

        document = {"url": url} | seed(home, with_postgres)

        def announce() -> None:
            write_private(home / "demo.json", json.dumps(document, indent=2) + "\n")
            say(output, document, *_welcome(document, home, with_postgres))

        run_server(listener, announce, web_processes=2, workers=1)


@contextmanager
def _only_demo(home: Path) -> Iterator[Path]:
    home = make_home(home.expanduser().resolve())
    with (home / "demo.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PlainError(f"A demo is already running on {home}. Stop it, or pick another --home.") from None
        yield home


def _welcome(document: dict[str, Any], home: Path, with_postgres: bool) -> list[str]:
    users = document["users"]
    people = [{"sign_in_as": name, **users[name]} for name in ("author", "reviewer", "admin")]
    one_engine = f'Engine: DuckDB alone, so Differential reads "not compared". {INSTALL_HINT}'
    return [
        f"Redline's demo is serving at {document['url']}",
        "",
        *(f"  {line}" for line in table_lines(("sign_in_as", "password"), people)),
        "",
        "Engines: DuckDB and PostgreSQL." if with_postgres else one_engine,
        "From another terminal:",
        f"  export RL_URL={document['url']} RL_TOKEN={users['author']['token']}",
        f"  rl gates {document['change_sets']['catalog']} --wait",
        f"  git clone {shlex.quote(document['repository'])}",
        f"All tokens and ids are in {home / 'demo.json'}. Ctrl-C stops the demo.",
    ]
