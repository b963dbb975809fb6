"""From a command line to a Django that is ready to use, with an up-to-date database."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import django
from django.conf import settings
from django.core import checks
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from gates.errors import PlainError

_MIGRATION_LOCK = int.from_bytes(b"redline")
# What the database's own words may say, and what to do about it. Its words are not shown: they can quote the URL.
_CAUSES = {
    "password": "it refused the user or the password in DATABASE_URL",
    "role ": "it refused the user in DATABASE_URL",
    "does not exist": "the database named in DATABASE_URL does not exist",
    "permission denied": "its user may not create tables",
    "full": "the disk is full",
    "No space": "the disk is full",
    "not a database": "its file is damaged; restore it from a backup",
    "malformed": "its file is damaged; restore it from a backup",
    "readonly": "its file cannot be written to",
}


def load_django(home: Path | None) -> None:
    """The choices go into the environment, where this process's children find them too."""
    if home is not None:
        os.environ["RL_HOME"] = str(home)
    os.environ["DJANGO_SETTINGS_MODULE"] = "console.settings"
    django.setup()
    os.environ["RL_HOME"] = str(settings.RL_HOME)


def start_django(home: Path | None) -> bool:
    """True if the database is new."""
    load_django(home)
    for message in checks.run_checks(tags=["redline"]):
        if message.is_serious():
            raise PlainError(f"{message.msg} {message.hint}")
    with database_faults(), _migration_lock():
        is_new = not connection.introspection.table_names()
        if has_pending_migrations():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    return is_new


def has_pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    unknown = set(executor.loader.applied_migrations) - set(executor.loader.graph.nodes)
    if any(app not in executor.loader.migrated_apps for app, _ in unknown):
        raise PlainError("The database belongs to another application. Point DATABASE_URL at an empty one.")
    if unknown:
        raise PlainError("The database was written by a newer release. Upgrade Redline, or restore a backup.")
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@contextmanager
def database_faults() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        usual = "nothing answers at DATABASE_URL" if connection.vendor == "postgresql" else "its file cannot be opened"
        cause = next((cause for words, cause in _CAUSES.items() if words in str(error)), usual)
        raise PlainError(f"The database cannot be used: {cause}.") from None


@contextmanager
def _migration_lock() -> Iterator[None]:
    """Parts that start together must not migrate together."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("select pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        try:
            yield
        finally:
            connection.close()
    else:
        with (settings.RL_HOME / "migration.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
