"""Ways to break a `Deployment`, and to see what passes through its broker."""

import fcntl
import json
import os
import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
import redis

from tests.support.processes import wait_for

_PAUSING_GIT = """#!/bin/sh
if [ "$3" = push ] && [ -e "{folder}/before" ]; then : >"{folder}/paused"; exec sleep 60; fi
if [ "$3" = push ] && [ -e "{folder}/after" ]; then "{git}" "$@"; : >"{folder}/paused"; exec sleep 60; fi
exec "{git}" "$@"
"""


def pausing_git(folder):
    """A PATH on which git can be made to hang at a push."""
    folder.mkdir()
    (folder / "git").write_text(_PAUSING_GIT.format(folder=folder, git=shutil.which("git")))
    (folder / "git").chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


@contextmanager
def paused_push(deployment, moment, start):
    """Calls `start` in a thread, and enters the block once git hangs `before` or `after` its push."""
    folder = deployment.folder / "bin"
    (folder / moment).touch()
    thread = threading.Thread(target=start)
    thread.start()
    try:
        wait_for((folder / "paused").exists, "the push")
        yield
    finally:
        (folder / moment).unlink()
        (folder / "paused").unlink(missing_ok=True)
        thread.join()


def _broker_file(deployment):
    return closing(sqlite3.connect(deployment.home / "broker.sqlite3", 60, isolation_level=None))


@contextmanager
def broker_down(deployment):
    """It comes back without its messages. The embedded one is no process, so it is locked and then deleted."""
    if deployment.set_up == "services":
        deployment.redis.kill()
        try:
            yield
        finally:
            deployment.redis.start()
        return
    with _broker_file(deployment) as broker:
        broker.execute("begin exclusive")
        yield
        (deployment.home / "broker.sqlite3").unlink()


@contextmanager
def tapped(deployment):
    """A list that holds, after the block, each message sent during it, as (queue, body)."""
    sent = []
    if deployment.set_up == "embedded":
        with _broker_file(deployment) as broker:
            broker.executescript(
                "create table tap (queue, body); "
                "create trigger tapping after insert on message begin insert into tap values (new.queue, new.body); end"
            )
            yield sent
            sent += broker.execute("select queue, body from tap").fetchall()
            broker.executescript("drop trigger tapping; drop table tap")
        return
    with redis.Redis.from_url(deployment.redis.url) as client, client.monitor() as monitor:
        yield sent
        client.echo("end of the tap")
        while (command := monitor.next_command()["command"]) != "ECHO end of the tap":
            if command.startswith("LPUSH "):
                sent.append(tuple(command.split(" ", 2)[1:]))


def send_again(deployment, messages):
    """Returns once all have been taken."""
    if deployment.set_up == "embedded":
        with _broker_file(deployment) as broker:
            broker.executemany("insert into message (queue, body) values (?, ?)", messages)
            wait_for(lambda: not broker.execute("select 1 from message").fetchall())
        return
    with redis.Redis.from_url(deployment.redis.url) as client:
        for queue, body in messages:
            client.lpush(queue, body)
        wait_for(lambda: not any(client.llen(queue) for queue, _ in messages))


def task_of(body):
    return json.loads(body)["headers"]["task"]


@contextmanager
def on_small_disk(deployment):
    """Serves a copy of the home from a small file system that only the server sees. Gives a way to fill it."""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("No mount namespaces, so no file system to fill.")
    server, disk = deployment.server, deployment.folder / "disk"
    command, environment = server.command, server.environment
    server.stop()
    disk.mkdir()
    mount = 'mount -t tmpfs -o size=32m tmpfs "$1" && cp -a "$2" "$1" && shift 2 && exec "$@"'
    moved = [str(disk / "home") if word == str(deployment.home) else word for word in command]
    server.command = [*unshare, "sh", "-c", mount, "sh", str(disk), str(deployment.home), *moved]
    server.environment = environment | {"TMPDIR": disk}

    @contextmanager
    def full():
        filler = Path(f"/proc/{server.process.pid}/root{disk}/filler")
        with filler.open("wb", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(4096))
        yield
        filler.unlink()

    try:
        server.start()
        yield full
    finally:
        server.stop()
        server.command, server.environment = command, environment
        server.start()


def lose_git_cache(deployment):
    """In one step and under its lock, since a worker rebuilds a cache that it finds half removed."""
    (cache,) = (deployment.home / "git").glob("*.git")
    with cache.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lost = cache.rename(deployment.folder / "lost.git")
    shutil.rmtree(lost)
