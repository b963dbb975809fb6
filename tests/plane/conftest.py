import pytest

from tests.support.planes import open_plane
from tests.support.postgres import own_cluster


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """A plane with DuckDB, then PostgreSQL."""
    own_cluster()  # skips where there is none
    with open_plane(tmp_path_factory.mktemp("plane"), "duckdb", "postgres") as plane:
        plane.warm()
        yield plane
