"""A real Gitea on loopback, and what people do on it.

    gitea = shared_gitea()
    ann = gitea.user("ann")                    # her login is ann.login, such as ann-3
    project = gitea.project(FILES, writers=[ann])
    project.protect()
    number = project.propose(ann, "fix", {"a.sql": "select 1"})
    project.host().pull_request(number)        # Redline's client, with the token of gitea.bot

The server is shared by a whole test process, so every user and project gets a new name.
"""

import atexit
import itertools
import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import httpx
import pytest

from changesets.hosts.interface import STATUSES
from changesets.hosts.registry import connect
from tests.support.git import git
from tests.support.processes import free_port, wait_for
from tests.support.projects import as_bytes

# All that Redline's token needs.
SCOPES = ("write:repository", "write:issue", "read:user")
_PASSWORD = "only-for-tests"
_SETTINGS = """
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = {page}
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
REPO_INDEXER_ENABLED = false
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[packages]
ENABLED = false
[log]
LEVEL = Warn
logger.router.MODE =
"""
# So the server also ends with a test process that is killed.
_UNTIL_INPUT_ENDS = 'exec 3<&0; (read _ <&3; kill -9 $$) & exec "$@"'
# Small, so that a few pull requests fill a page.
PAGE = 3


def gitea_program():
    places = f"{Path(sys.prefix, 'gitea', 'bin')}{os.pathsep}{os.environ['PATH']}"
    return shutil.which("gitea", path=places) or pytest.skip("No Gitea. `make tools` installs it with micromamba.")


@cache
def shared_gitea():
    gitea = Gitea()
    atexit.register(gitea.close)
    gitea.start()
    return gitea


@dataclass(frozen=True)
class User:
    login: str
    token: str


class Gitea:
    def __init__(self):
        program = gitea_program()
        self.folder, port = Path(tempfile.mkdtemp(prefix="redline-gitea-")), free_port()
        self.url, self._process, self._numbers = f"http://127.0.0.1:{port}", None, itertools.count(1)
        self._http = httpx.Client(base_url=f"{self.url}/api/v1", timeout=120, trust_env=False)
        self._home = self.folder / "server"
        self._home.mkdir()
        (self._home / "app.ini").write_text(_SETTINGS.format(folder=self._home, port=port, page=PAGE))
        # Each push starts the program several times as a hook, and it starts faster with less garbage collection.
        self._how = {"cwd": self._home, "env": {"HOME": str(self._home), "PATH": os.environ["PATH"], "GOGC": "400"}}
        if os.geteuid() == 0:  # Gitea refuses root, and another user may not be able to reach the program
            nobody, program = pwd.getpwnam("nobody"), shutil.copy(program, self._home)
            self.folder.chmod(0o755)
            for path in (self._home, self._home / "app.ini"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
            self._how |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self._command = [program, "--config", self._home / "app.ini", "--work-path", self._home]

    def start(self):
        self._run("migrate")
        account = ["--username", "owner", "--password", _PASSWORD, "--email", "owner@example.com", "--admin"]
        made = self._run("admin", "user", "create", *account, "--access-token", "--access-token-scopes", "all")
        self.owner = User("owner", re.search("[0-9a-f]{40}", made)[0])
        with (self.folder / "log").open("w") as log:
            command = ["sh", "-c", _UNTIL_INPUT_ENDS, "sh", *self._command, "web"]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, **self._how)
        wait_for(self._answers, "Gitea to start")

    def close(self):
        self._http.close()
        if self._process:
            self._process.stdin.close()
            self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def request(self, method, path, body=None, by=None):
        return self._http.request(
            method, path, json=body, headers={"Authorization": f"token {(by or self.owner).token}"}
        )

    def call(self, method, path, body=None, by=None):
        """The JSON of a call that must work. It is made by the site's admin, unless `by` is another user."""
        reply = self.request(method, path, body, by)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def user(self, name, scopes=("all",)):
        login = self.new_name(name)
        account = {"username": login, "email": f"{login}@example.com", "password": _PASSWORD}
        self.call("POST", "/admin/users", account | {"must_change_password": False})
        return self.with_new_token(login, scopes)

    def with_new_token(self, login, scopes):
        wanted = {"name": self.new_name("token"), "scopes": list(scopes)}
        reply = self._http.post(f"/users/{login}/tokens", json=wanted, auth=(login, _PASSWORD))
        return User(login, reply.raise_for_status().json()["sha1"])

    @cached_property
    def bot(self):
        """Redline's user, who may write to every project."""
        return self.user("redline", SCOPES)

    def project(self, files, writers=(), readers=()):
        """A private repository with one commit on main."""
        made = self.call(
            "POST", "/user/repos", {"name": self.new_name("shop"), "private": True, "default_branch": "main"}
        )
        project = Project(self, made["full_name"], self.owner)
        for permission, users in (("write", (self.bot, *writers)), ("read", readers)):
            for user in users:
                project.let_in(user, permission)
        project.push("main", files, "Start the project")
        # Gitea takes note of a push after it has answered it.
        wait_for(lambda: not project.call("GET")["empty"], "Gitea to see the first commit")
        return project

    def new_name(self, name):
        return f"{name}-{next(self._numbers)}"

    def _run(self, *words):
        done = subprocess.run([*self._command, *words], capture_output=True, text=True, **self._how)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _answers(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        try:
            return self._http.get("/version").is_success
        except httpx.TransportError:
            return False


class Project:
    """A repository or a fork. Where `by` is left out, its owner acts."""

    def __init__(self, gitea, name, owner):
        self.gitea, self.name, self.owner = gitea, name, owner
        self.clone = gitea.folder / gitea.new_name("clone")
        self.clone.mkdir()
        git(self.clone, "init", "--quiet", "--initial-branch=main")

    def host(self, by=None):
        return connect("gitea", self.gitea.url, self.name, (by or self.gitea.bot).token, seconds=120)

    def git_url(self, by=None):
        """With a login in it: Redline's own, unless `by` is given."""
        by = by or self.gitea.bot
        return f"{self.gitea.url}/{self.name}.git".replace("://", f"://{by.login}:{by.token}@")

    def call(self, method, path="", body=None, by=None):
        return self.gitea.call(method, f"/repos/{self.name}{path}", body, by or self.owner)

    def let_in(self, user, permission):
        self.call("PUT", f"/collaborators/{user.login}", {"permission": permission})

    def fork(self, by):
        return Project(self.gitea, self.call("POST", "/forks", {}, by)["full_name"], by)

    def protect(self, branch="main", statuses=STATUSES, **more):
        """Pull requests only, with these statuses. `more` has Gitea's own keys, such as block_on_outdated_branch."""
        rule = {"rule_name": branch, "enable_status_check": bool(statuses), "status_check_contexts": list(statuses)}
        self.call("POST", "/branch_protections", rule | more)

    def unprotect(self, branch="main"):
        self.call("DELETE", f"/branch_protections/{branch}")

    def add_webhook(self, url, secret, events=("push", "pull_request")):
        config = {"url": url, "secret": secret, "content_type": "json"}
        return self.call("POST", "/hooks", {"type": "gitea", "active": True, "events": list(events), "config": config})

    def head(self, branch="main"):
        """Of a branch or a whole ref; empty if there is none."""
        ref = branch if branch.startswith("refs/") else f"refs/heads/{branch}"
        return git(self.clone, "ls-remote", self.git_url(self.owner), ref).partition("\t")[0]

    def read(self, path, branch="main"):
        self._fetch()
        return git(self.clone, "show", f"host/{branch}:{path}")

    def push(self, branch, files, message="Change files", start=None, by=None):
        """Commit on the branch, or on `start`, or on main for a new branch. None as a content deletes the file."""
        self.commit(files, message, start or branch)
        git(self.clone, "push", "--quiet", "--force", self.git_url(by or self.owner), f"HEAD:refs/heads/{branch}")
        return git(self.clone, "rev-parse", "HEAD")

    def commit(self, files, message="Change files", start="main"):
        """In the clone alone."""
        if branches := self._fetch():
            place = start if re.fullmatch("[0-9a-f]{40}", start) else f"host/{start if start in branches else 'main'}"
            git(self.clone, "checkout", "--quiet", "--force", "--detach", place)
        for path, content in files.items():
            file = self.clone / path
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(as_bytes(content))
        git(self.clone, "add", "--all")
        git(self.clone, "commit", "--quiet", "--allow-empty", "--message", message)

    def open_pull_request(self, by, branch, title="Change files", body="", fork=None, target="main"):
        """Its number."""
        head = f"{fork.owner.login}:{branch}" if fork else branch
        return self.call("POST", "/pulls", {"head": head, "base": target, "title": title, "body": body}, by)["number"]

    def propose(self, by, branch, files, title="Change files", body="", fork=None, target="main"):
        """Pushes a new branch, here or to the fork, and opens its pull request."""
        (fork or self).push(branch, files, title, start=target, by=by)
        return self.open_pull_request(by, branch, title, body, fork, target)

    def pull_request(self, number):
        return self.call("GET", f"/pulls/{number}")

    def edit_pull_request(self, number, **changes):
        """Such as title="New", state="closed" or base="release"."""
        return self.call("PATCH", f"/pulls/{number}", changes)

    def wait_until_mergeable(self, number):
        """Gitea looks for conflicts in the background, after each push to either side."""
        wait_for(lambda: self.pull_request(number)["mergeable"], "Gitea to find no conflict")

    def press_merge(self, number, by=None, how="merge"):
        """Gitea's reason for refusing, or nothing if it merged."""
        self.wait_until_mergeable(number)

        def settled():
            reply = self.gitea.request(
                "POST", f"/repos/{self.name}/pulls/{number}/merge", {"Do": how}, by or self.owner
            )
            return "try again later" not in reply.text and reply

        reply = wait_for(settled, "Gitea to decide on the merge")
        return "" if reply.is_success else reply.json()["message"] or str(reply.status_code)

    def statuses(self, commit):
        """The newest of each context, with the keys `status`, `description` and `target_url`."""
        newest = self.call("GET", f"/commits/{commit}/status")["statuses"] or []
        return {each["context"]: each for each in newest}

    def comments(self, number):
        return self.call("GET", f"/issues/{number}/comments")

    def _fetch(self):
        git(self.clone, "fetch", "--quiet", "--prune", self.git_url(self.owner), "+refs/heads/*:refs/remotes/host/*")
        return git(self.clone, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes/host").split()
