import pytest

from tests.support.pages import Person
from tests.support.site import site as site


@pytest.fixture
def as_(site):
    """A client that is signed in to the named account."""

    def signed_in(name):
        client = Person()
        client.force_login(site.actor(name).user)
        return client

    return signed_in
