"""`rl plane`. It loads no Django and reads no DATABASE_URL: the broker is its only tie to the control plane."""

import os
from logging.config import dictConfig
from pathlib import Path

import click

from console.cli.output import output_option
from console.cli.serve import home_option, say
from console.home import find_home
from gates.errors import PlainError


@click.command()
@click.option("--env", "environment", required=True, help="The environment that it serves.")
@click.option("--plane", "plane_file", required=True, type=click.Path(path_type=Path), help="The plane file.")
@click.option("--runs", type=click.IntRange(1, 64), default=3, show_default=True, help="How many at a time.")
@home_option()
@output_option()
def plane(environment: str, plane_file: Path, runs: int, home: Path | None, output: str) -> None:
    """Sample and run SQL beside the data, for one environment, until Ctrl-C or SIGTERM.

    It reaches the server through BROKER_URL or, on the server's own machine, through the broker in its home.
    """
    from celery import Celery

    from console.broker.config import broker_url, celery_settings
    from console.broker.consume import consume
    from console.logs import logging_config
    from gates.plane.plane import Plane
    from gates.runs.plane_service import PlaneService, plane_queue

    dictConfig(logging_config())
    home = home.resolve() if home else find_home()
    if not os.environ.get("BROKER_URL") and not any(home.glob("*.sqlite3")):
        raise PlainError("Set BROKER_URL to the server's broker, or --home to the home of a server on this machine.")
    app = Celery("redline-plane", fixups=[])
    app.conf.update(celery_settings(broker_url(home)))
    app.set_default()
    queue = plane_queue(environment)
    with Plane(plane_file) as running, PlaneService(app, environment, running, at_once=runs):
        sentence = f"The plane of {environment} takes its runs from the queue {queue}."
        say(output, {"environment": environment, "queue": queue}, sentence)
        consume(app, queue, threads=2)
