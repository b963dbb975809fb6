import json

import pytest

from tests.support.site import site  # noqa: F401


@pytest.fixture
def api(site, client):  # noqa: F811
    """`api(account, path)` is a GET, and `api(account, path, body)` a POST. `token` stands in for the account's."""

    def call(name, path, body=None, token=None):
        headers = {"Authorization": f"Bearer {token or site.token(name)}"}
        if body is None:
            return client.get(f"/api/v1{path}", headers=headers)
        content = body if isinstance(body, str | bytes) else json.dumps(body)
        return client.post(f"/api/v1{path}", content, "application/json", headers=headers)

    return call
