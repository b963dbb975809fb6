"""A control plane in this process: standing accounts, and the environment `prod` on a real repository.

Use it as `from tests.support.site import site  # noqa: F401`, or import it in a conftest. No worker runs beside it:
`site.work()` does what is pending, through the real chain, and an action that waits for an answer does the same.
"""

import posixpath

import pytest
from django.contrib.auth.models import User

from changesets.access.actor import OPERATOR, Actor
from changesets.actions import environments, people, proposing, reviewing, sync, tokens
from changesets.errors import Refused
from changesets.judging import asking, scan, sweep, worker
from changesets.models import ChangeSet, Environment
from changesets.queries import detail
from gates.runs import leases
from gates.runs.planes import embedded
from tests.support.git import Host
from tests.support.projects import as_bytes, plane_file, shop_files

PASSWORD = "a long password"
CLEAN = "select id, status from raw.orders"
BROKEN = "select nope from raw.orders"
# Account -> role in prod. `admin` is an admin of the whole server, and alone sees `hr`.
ROLES = {"author": "author", "reviewer": "reviewer", "second_reviewer": "reviewer", "agent": "author"}


def view(name, sql=CLEAN, **keys):
    """The files of the view `marts.NAME`. Two of them never conflict."""
    return {f"views/{name}.yml": {"name": f"marts.{name}", "sql": f"{name}.sql", **keys}, f"views/{name}.sql": sql}


def below(folder, files):
    return {posixpath.normpath(f"{folder}/{path}"): content for path, content in files.items()}


class Site:
    def __init__(self, folder, files=None):
        self.folder = folder
        self.host = Host(folder, files or shop_files())
        self.admin = Actor(people.create_first_admin("admin", PASSWORD, "admin@example.com"))
        environments.add_environment(OPERATOR, "prod", str(self.host.path))
        people.add_group(OPERATOR, "analysts")
        for pattern in ("raw.*", "marts.*"):
            environments.add_grant(OPERATOR, "prod", "analysts", pattern)
        self.author, self.reviewer, self.second_reviewer, self.agent = (self.account(*each) for each in ROLES.items())
        self.outsider = self.account("outsider", None, groups=())

    @property
    def environment(self):
        return Environment.objects.get(name="prod")

    def account(self, name, role, groups=("analysts",)):
        how = {"is_agent": True} if name == "agent" else {"password": PASSWORD, "email": f"{name}@example.com"}
        user = people.add_user(OPERATOR, name, groups=groups, **how)
        if role:
            environments.set_role(OPERATOR, "prod", role, user=name)
        return Actor(user)

    def actor(self, name):
        return Actor(User.objects.get(username=name))

    def token(self, name, scopes=None, **more):
        """The secret."""
        return tokens.issue_token(OPERATOR, name, "test", scopes, **more)[1]

    def use_plane(self, *engines):
        """There is none until this is called, so dry runs read as unsupported, which is quick."""
        (self.folder / "plane.yml").write_bytes(as_bytes(plane_file(*engines)))
        environments.update_environment(OPERATOR, "prod", plane_file=str(self.folder / "plane.yml"))
        worker.load_plane(self.environment)

    def work(self):
        while True:
            sweep.recover_runs()
            for environment in sweep.unscanned():
                scan.scan(environment)
            sweep.follow_moved_inputs()
            if not leases.queued().exists():
                return
            worker.work()

    def push(self, files):
        """Straight to the environment's branch, and have it judged. Returns the commit."""
        commit = self.host.push("main", files)
        sync.sync_now(self.author)
        self.work()
        return commit

    def propose(self, branch="change", files=None, by=None, **more):
        """Push a branch, by default with a clean view of its name, and have it judged. Returns the id."""
        self.host.push(branch, files or view(branch))
        change_set = proposing.propose(by or self.author, "prod", branch, **more)
        self.work()
        return change_set.pk

    def submitted(self, branch="change", files=None, **more):
        return proposing.submit(self.author, self.propose(branch, files, **more)).pk

    def approved(self, branch="change", files=None, **more):
        return reviewing.approve(self.reviewer, self.submitted(branch, files, **more)).pk

    def state(self, change_set_id):
        return ChangeSet.objects.get(pk=change_set_id).state

    def run(self, change_set_id):
        return ChangeSet.objects.get(pk=change_set_id).revision.run

    def report(self, change_set_id, by=None):
        return detail.report(by or self.author, change_set_id)

    def states(self, change_set_id):
        """Each gate's reason, or else its state."""
        return [result.reason or result.state for result in self.report(change_set_id).gates]


def refusal(action, *arguments, kind=Refused, **more):
    """The sentence with which an action says no."""
    with pytest.raises(kind) as raised:
        action(*arguments, **more)
    return str(raised.value)


@pytest.fixture
def site(db, tmp_path, settings, monkeypatch):
    settings.RL_HOME = tmp_path / "home"
    made = Site(tmp_path)
    monkeypatch.setattr(asking, "sleep", lambda _: made.work())
    monkeypatch.setattr(asking, "WAIT_SECONDS", 120)
    worker.stopping.clear()
    yield made
    embedded.keep_only(set())
