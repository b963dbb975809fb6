import pytest

from tests.support.cluster_sql import CLUSTERS


@pytest.fixture(scope="module", params=CLUSTERS)
def cluster(request):
    return request.param
