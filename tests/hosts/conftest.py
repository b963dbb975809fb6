import pytest

from tests.support.api_description import github_description, gitlab_description
from tests.support.github import FakeGitHub
from tests.support.gitlab import FakeGitLab

FAKES = {
    "github": lambda: FakeGitHub(github_description("api.github.com")),
    "enterprise": lambda: FakeGitHub(github_description("ghes-3.17")),
    "gitlab": lambda: FakeGitLab(gitlab_description()),
}


@pytest.fixture(params=FAKES)
def fake(request):
    with FAKES[request.param]() as fake:
        yield fake


@pytest.fixture
def host(fake):
    with fake.client() as host:
        yield host
