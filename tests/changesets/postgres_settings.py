"""The tests' settings, on the PostgreSQL database that RL_TEST_DATABASE_URL names."""

import os

import dj_database_url

from tests.settings import *  # noqa: F403

DATABASES = {"default": dj_database_url.parse(os.environ["RL_TEST_DATABASE_URL"])}
