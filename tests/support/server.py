"""A real `rl serve` or `rl demo` for tests: `with Demo(folder) as demo`, `with Server(folder) as server`."""

import json
import re
import subprocess
from pathlib import Path

import httpx

from tests.support.git import git
from tests.support.processes import RL, Background, run_rl, wait_for


class Server(Background):
    """Keyword arguments are environment variables. `start` after `stop` or `kill` serves the same home and port."""

    verb = "serve"

    def __init__(self, home, *flags, **environment):
        self.home, self.url = Path(home), None
        super().__init__([*RL, self.verb, "--home", home, *flags, "--port", "0"], **environment)

    def start(self):
        super().start()
        self.wait_for_output("serving at")
        self.url = re.search(r"serving at (http\S+)", self.stdout)[1]
        self.command[-1] = self.url.rpartition(":")[2]

    @property
    def setup_url(self):
        """The link that `rl serve` prints while there is no account."""
        return re.search(r"http\S+/setup/\S+", self.stdout)[0]

    def admin(self, *words, stdin=""):
        """What `rl admin … -o json` printed."""
        done = run_rl("admin", *words, "-o", "json", stdin=stdin, RL_HOME=self.home, **self.environment)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def part(self, word):
        """The child whose command line holds `word`: "worker" or "console.server.web"."""
        return wait_for(lambda: next((each for each in self.process.children() if word in each.cmdline()), None))


class Demo(Server):
    verb = "demo"

    def start(self):
        super().start()
        self.document = json.loads((self.home / "demo.json").read_text())
        self.users, self.change_sets = self.document["users"], self.document["change_sets"]
        self.repository = Path(self.document["repository"])

    def rl(self, user, *words):
        return run_rl(*words, RL_URL=self.url, RL_TOKEN=self.users[user]["token"])

    def api(self, user, path, body=None):
        """A GET, or a POST if there is a body."""
        headers = {"Authorization": f"Bearer {self.users[user]['token']}"}
        method = "GET" if body is None else "POST"
        return httpx.request(method, f"{self.url}/api/v1{path}", json=body, headers=headers, timeout=120, verify=False)

    def settled(self, change_set, user="author"):
        """The report of a scenario or an id, once nothing runs."""

        def report():
            response = self.api(user, f"/change-sets/{self.change_sets.get(change_set, change_set)}/gates")
            assert response.status_code == 200, response.text
            return response.json()["verdict"]["settled"] and response.json()

        return wait_for(report, lambda: f"a verdict on {change_set}:\n{self.log[-4000:]}")

    def git(self, *words):
        """In the bare repository."""
        return git(self.repository, *words)

    def push(self, branch, files, message="Edit", start="main"):
        return push(self.repository, branch, files, message, start)


def sign_in(url, name, password):
    """An HTTP client with that account's session."""
    client = httpx.Client(base_url=url, timeout=120, verify=False)
    client.get("/sign-in/")
    form = {"username": name, "password": password, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
    assert client.post("/sign-in/", data=form).status_code == 302
    return client


def push(repository, branch, files, message="Edit", start="main"):
    """Commit `files` (None deletes one) to a bare repository's branch, made from `start` if new. Returns the commit."""
    parent = branch if git(repository, "branch", "--list", branch) else start
    lines = [f"commit refs/heads/{branch}", "committer author <author@example.com> now", _data(message)]
    if git(repository, "branch", "--list", parent):
        lines.append(f"from refs/heads/{parent}^0")
    lines += [f"D {path}" if text is None else f"M 644 inline {path}\n{_data(text)}" for path, text in files.items()]
    command = ["git", "fast-import", "--quiet", "--date-format=now"]
    subprocess.run(command, cwd=repository, input="\n".join([*lines, ""]).encode(), check=True)
    return git(repository, "rev-parse", f"refs/heads/{branch}")


def _data(text):
    return f"data {len(text.encode())}\n{text}"
