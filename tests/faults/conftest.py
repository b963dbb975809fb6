import pytest

from tests.support.deployment import SET_UPS, Deployment


@pytest.fixture(scope="module", params=SET_UPS)
def installation(request, tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp(request.param), request.param, "--web-processes", "1") as deployment:
        deployment.wait_for_planes()
        yield deployment


@pytest.fixture
def deployed(installation):
    yield installation
    installation.close_all()
