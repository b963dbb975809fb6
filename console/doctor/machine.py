"""This machine's programs, a plane file on it, and its way to a server."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from changesets.repository.process import GitError, run_git
from console.cli.client import Client
from console.doctor import Observation
from gates.common.words import counted, in_a_row
from gates.errors import PlainError
from gates.plane.engines.postgres.cluster import INSTALL_HINT, find_binaries
from gates.plane.engines.registry import plugins
from gates.plane.job import PlaneInfo
from gates.profiles import PORTABLE, profile_of
from gates.release import RELEASE

# The first with `merge-tree --write-tree`.
OLDEST_GIT = (2, 38)
_LOW_DISK = 1024**3


def git() -> Observation:
    remedy = "Install git {}.{} or later.".format(*OLDEST_GIT)
    try:
        version = re.search(r"(\d+)\.(\d+)", run_git(Path("/"), ["--version"]).text)
    except GitError as error:
        return Observation("git", "problem", str(error), remedy)
    if version is None or (int(version[1]), int(version[2])) < OLDEST_GIT:
        return Observation("git", "problem", "It is too old for a server.", remedy)
    return Observation("git", "ok", f"Version {version[0]}.")


def postgres() -> Observation:
    if folder := find_binaries():
        return Observation("PostgreSQL", "ok", f"Its binaries are in {folder}.")
    return Observation("PostgreSQL", "note", "Its binaries are missing, so no plane here can start it.", INSTALL_HINT)


def disk(folder: Path) -> Observation:
    free = shutil.disk_usage(folder).free
    if free < _LOW_DISK:
        return Observation("disk", "note", f"Only {free >> 20} MB are free in {folder}.", "Make room.")
    return Observation("disk", "ok", f"{free >> 30} GB are free in {folder}.")


def plane_file(path: Path, subject: str = "plane") -> Iterator[Observation]:
    from gates.plane.config import load_plane_file
    from gates.plane.plane import Plane
    from gates.plane.sources.registry import open_source

    try:
        settings = load_plane_file(path)
        with Plane(path) as plane:
            yield engines(subject, plane.info())
    except PlainError as error:
        yield Observation(subject, "problem", str(error), f"Mend {path}.")
        return
    for schema in settings.sources:
        try:
            with open_source(settings, schema) as source:
                yield Observation(subject, "ok", f"The source {schema} has {counted(len(source.tables()), 'table')}.")
        except PlainError as error:
            yield Observation(subject, "problem", str(error), f"Check the source {schema} in {path}.")


def engines(subject: str, info: PlaneInfo) -> Observation:
    if down := [engine.name for engine in info.engines if engine.version is None]:
        if len(down) > 1:
            remedy = "Start them, or check their entries under `engines` in the plane file."
            return Observation(subject, "problem", f"The engines {in_a_row(down)} cannot be reached.", remedy)
        remedy = "Start it, or check its entry under `engines` in the plane file."
        if (plugin := plugins().get(down[0])) and plugin.is_cluster:
            remedy = f"{remedy} If it was never set up there: {plugin.install_hint}"
        return Observation(subject, "problem", f"The engine {down[0]} cannot be reached.", remedy)
    found = ", ".join(f"{engine.name} {engine.version}" for engine in info.engines)
    if len(info.engines) < 2:
        sentence = f"Its one engine is {found}, so nothing is compared." if found else "It has no engine."
        known = profile_of(PORTABLE).runs_on
        some = "two or more of " * (len(known) > 2)
        return Observation(
            subject, "note", sentence, f"List {some}{in_a_row(known)} under `engines` in the plane file."
        )
    return Observation(subject, "ok", f"Its engines are {found}.")


def login() -> Observation:
    try:
        client = Client.configured()
        account = client.get("/me")
    except PlainError as error:
        return Observation("login", "problem", str(error), "Check RL_URL and RL_TOKEN, or run rl login.")
    if not account["roles"]:
        return Observation("login", "note", f"{account['name']} has no role at {client.url}.", "Ask an admin for one.")
    if account["release"] != RELEASE:
        sentence = f"The server is at release {account['release']}, and this is {RELEASE}."
        return Observation("login", "note", sentence, "Install the same, so that rl check rules as the server does.")
    return Observation("login", "ok", f"Signed in to {client.url} as {account['name']}.")
