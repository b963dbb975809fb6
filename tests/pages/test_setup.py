import pytest
from django.contrib.auth.models import User

from console.views.setup_link import setup_path
from tests.support.pages import words

pytestmark = pytest.mark.django_db
FORM = {"username": "admin", "password": "a long password", "again": "a long password"}


def test_the_link_makes_the_first_admin_and_works_once(client):
    link = setup_path()
    assert client.post(link, FORM).url == "/admin/new-environment/"
    assert client.get("/admin/people/").status_code == 200
    assert setup_path() is None
    assert client.post(link, FORM | {"username": "another"}).status_code == 404
    assert User.objects.get().is_superuser


def test_a_wrong_link_makes_nothing(client):
    assert client.post("/setup/é/", FORM).status_code == 404
    assert not User.objects.exists()


@pytest.mark.parametrize(
    ("change", "sentence"),
    [({"again": "another one"}, "The two passwords differ."), ({"password": "short", "again": "short"}, "too short")],
)
def test_a_bad_password_is_refused_and_the_link_still_works(client, change, sentence):
    assert sentence in words(client.post(setup_path(), FORM | change))
    assert setup_path()
