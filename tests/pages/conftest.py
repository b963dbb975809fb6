import pytest
from django.test import Client

from tests.support.site import site  # noqa: F401


@pytest.fixture
def as_(site):  # noqa: F811
    """A client that is signed in to the named account."""

    def signed_in(name):
        client = Client()
        client.force_login(site.actor(name).user)
        return client

    return signed_in
