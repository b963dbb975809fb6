"""Real PostgreSQL for tests."""

import atexit
import secrets
from functools import cache

import psycopg
import pytest

from gates.plane.engines.postgres.cluster import INSTALL_HINT, Cluster, find_binaries

needs_postgres = pytest.mark.skipif(find_binaries() is None, reason=f"No PostgreSQL. {INSTALL_HINT}")


def own_cluster(**settings):
    """A cluster for a test that stops and starts it: `with own_cluster() as cluster`."""
    if find_binaries() is None:
        pytest.skip(f"No PostgreSQL. {INSTALL_HINT}")
    return Cluster(settings)


@cache
def shared_cluster():
    """One for the whole test process."""
    cluster = own_cluster()
    cluster.start()
    atexit.register(cluster.close)
    return cluster


def new_database(cluster=None, options=""):
    """The superuser's URL of an empty database, for psycopg, a plane file or DATABASE_URL."""
    cluster, name = cluster or shared_cluster(), f"test_{secrets.token_hex(6)}"
    with psycopg.connect(cluster.url(), autocommit=True) as connection:
        connection.execute(f"create database {name} template template0 {options}")
    return cluster.url(name)


def database_with(sql, options=""):
    url = new_database(options=options)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(sql.encode())
    return url
