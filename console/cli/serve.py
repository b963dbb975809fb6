"""`rl serve` and `rl worker`."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import click

from console.cli.output import F, output_option, print_json
from console.environment import is_loopback
from console.render.plain import plain
from console.server.lifeline import end_with_supervisor
from console.server.listener import listen
from console.server.serving import claim_public_url, run_server


def home_option(default: str = "~/.local/share/redline", variable: str | None = "RL_HOME") -> Callable[[F], F]:
    return click.option(
        "--home",
        type=click.Path(file_okay=False, path_type=Path),
        envvar=variable,
        show_envvar=True,
        help=f"The folder for the server's state.  [default: {default}]",
    )


def port_option() -> Callable[[F], F]:
    ports = click.IntRange(0, 65535)
    return click.option("--port", type=ports, default=8000, show_default=True, help="0 takes any free port.")


def say(output: str, document: object, *lines: str) -> None:
    if output == "json":
        print_json(document)
    else:
        click.echo("\n".join(map(plain, lines)))


@click.command()
@home_option()
@port_option()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--web-processes", type=click.IntRange(1, 64), default=2, show_default=True)
@click.option("--workers", type=click.IntRange(0, 64), default=1, show_default=True, help="0 if they run apart.")
@output_option()
def serve(home: Path | None, port: int, host: str, web_processes: int, workers: int, output: str) -> None:
    """Run the web server, workers and sync, until Ctrl-C or SIGTERM."""
    from console.server.startup import start_django

    with listen(host, port) as listener:
        url = claim_public_url(listener)
        start_django(home)
        from django.conf import settings
        from django.core import checks

        from console.views.setup_link import setup_path

        setup_url = url + path if (path := setup_path()) else None
        document = {"url": url, "home": str(settings.RL_HOME), "setup_url": setup_url}
        lines = [f"Redline is serving at {url}", f"Its home is {settings.RL_HOME}"]
        lines += [f"Note: {each.msg} {each.hint}" for each in checks.run_checks(tags=["redline"])]
        if not is_loopback(host) and is_loopback(urlsplit(url).hostname):
            lines.append("Note: other machines are refused until RL_PUBLIC_URL is the address that they use.")
        if setup_url:
            lines += ["", "Make the first admin at this link, which works once:", f"  {setup_url}"]
        run_server(listener, lambda: say(output, document, *lines), web_processes=web_processes, workers=workers)


@click.command()
@home_option()
@click.option("--threads", type=click.IntRange(1, 64), default=8, show_default=True, help="Tasks at a time.")
@output_option()
def worker(home: Path | None, threads: int, output: str) -> None:
    """Judge change sets, sync and deliver notices, until Ctrl-C or SIGTERM. Run as many as you like."""
    supervised = end_with_supervisor()
    from console.server.startup import start_django

    start_django(home)
    from changesets.judging.background import BackgroundThreads
    from console.broker.config import CONTROL_QUEUE
    from console.broker.consume import consume
    from console.celery import app

    with BackgroundThreads():
        if not supervised:
            say(output, {"queue": CONTROL_QUEUE}, f"The worker takes its tasks from the queue {CONTROL_QUEUE}.")
        consume(app, CONTROL_QUEUE, threads)
