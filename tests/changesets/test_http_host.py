"""A repository behind a password, served by git http-backend in the old protocol, which serves no commit by id."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from changesets.access.lookup import mirror_of
from changesets.actions import applying, environments
from changesets.errors import Invalid
from changesets.models import AuditEvent
from tests.support.git import git
from tests.support.site import CLEAN, refusal


class Backend(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Authorization"] != f"Basic {base64.b64encode(b'server:hunter2').decode()}":
            self.wfile.write(b"HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm=git\r\n\r\n")
            return
        path, _, query = self.path.partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "server",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        answer = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True).stdout
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer)

    def do_POST(self):
        self.do_GET()


@pytest.fixture
def address(site, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    with ThreadingHTTPServer(("127.0.0.1", 0), Backend) as server:
        server.root = site.folder
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}/host.git"
        server.shutdown()


def test_a_change_is_applied_over_http_and_the_password_is_never_shown(site, address):
    wrong = refusal(
        environments.update_environment, site.admin, "prod", repository_url=f"http://server:no@{address}", kind=Invalid
    )
    assert wrong == "The git host refused the server's credentials."
    first = site.host.head()
    site.host.push("main", {"README.md": "Words."})
    environments.update_environment(site.admin, "prod", repository_url=f"http://server:hunter2@{address}")
    # As a form sends it back.
    environments.update_environment(site.admin, "prod", repository_url=site.environment.repository)
    mirror_of(site.environment).fetch([first])

    change = site.approved()
    git(site.host.path, "config", "receive.hideRefs", "refs/heads/main")
    assert "refused the push" in refusal(applying.apply, site.reviewer, change)
    git(site.host.path, "config", "--unset", "receive.hideRefs")
    applying.apply(site.reviewer, change)
    assert site.host.read("views/change.sql") == CLEAN
    assert "hunter2" not in str(list(AuditEvent.objects.values()))
