"""`rl admin backup`."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import click

from console.cli.admin.common import Said, on_server
from console.home import make_home
from gates.errors import PlainError


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@on_server(migrate=False)
def backup(folder: Path) -> Said:
    """Copy the SQLite database and the secret key into a new FOLDER, while the server runs.

    The folder is a home: `rl serve --home FOLDER` restores it.
    """
    from django.conf import settings
    from django.db import connection

    if connection.vendor != "sqlite":
        raise PlainError("This server's database is PostgreSQL: back it up with pg_dump.")
    database, key = Path(connection.settings_dict["NAME"]), settings.RL_HOME / "secret_key"
    if not database.exists():
        raise PlainError(f"There is no database in {settings.RL_HOME}. Name the server's home with --home.")
    if folder.exists():
        raise PlainError(f"{folder} exists already. Name a new folder.")
    make_home(folder)
    try:
        with closing(sqlite3.connect(database, timeout=30)) as source:
            source.execute("vacuum into ?", [str(folder.resolve() / database.name)])
        if key.exists():
            shutil.copy(key, folder)
    except (OSError, sqlite3.Error) as error:
        # Half a backup would pass for a whole one.
        shutil.rmtree(folder, ignore_errors=True)
        raise PlainError(f"The backup failed: {error}.") from None
    return Said({"folder": str(folder.resolve())}, f"Backed up {settings.RL_HOME} to {folder}.")
