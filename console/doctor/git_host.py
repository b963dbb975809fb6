"""Whether an environment's git host answers, and whether it holds its branch to Redline's verdict."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from changesets.access.lookup import mirror_of
from changesets.actions.hosts import PATIENCE
from changesets.hosts import registry
from changesets.hosts.interface import STATUSES, Host, HostError, Protection, Trouble
from changesets.models import GitHost, HostLogin
from changesets.repository import GitError
from console.doctor import Observation


def git_host(host: GitHost) -> Iterator[Observation]:
    """It only reads. A scope that the token lacks for writing shows once a delivery has failed."""
    name = host.environment.name
    try:
        if host.is_limited:  # a call now could lengthen the pause
            raise HostError(Trouble.RATE_LIMITED, host.error)
        with registry.connect(host.kind, host.url, host.project, host.token, PATIENCE) as client:
            yield from _asked(host, client)
    except HostError as error:
        mend = "" if error.is_passing else f"Mend it there, or run: rl admin env host {name} --token-stdin"
        yield Observation(name, "note" if error.kind is Trouble.RATE_LIMITED else "problem", str(error), mend)
        yield Observation(name, "note", f"So it is not known whether {host.environment.branch} requires the statuses.")
    if host.delivery_error:
        yield Observation(name, "problem", f"A status or a comment did not arrive. {host.delivery_error}")
    yield from _settings(host)


def _asked(host: GitHost, client: Host) -> Iterator[Observation]:
    name, branch, access = host.environment.name, host.environment.branch, client.access()
    found = f"{client.label} answers for {host.project}. The token is of {access.login}"
    if access.can_write is None:
        yield Observation(name, "note", f"{found}, whose role it does not tell.", "That user must be able to write.")
    elif access.can_write:
        yield Observation(name, "ok", f"{found}, who may write.")
    else:
        yield Observation(name, "problem", f"{found}, who may not write.", "Give that user the right to write.")
    client.open_pull_requests(branch)
    protection = client.protection(branch)
    # Asked again, since a push may have come in between.
    if (tip := _tip(host)) and tip != protection.tip and client.protection(branch).tip == protection.tip:
        sentence = f"{branch} is at another commit in {host.project} than in the environment's repository."
        yield Observation(name, "problem", sentence, "They must be one repository. Check the project's name.")
    yield from _rules(name, branch, protection)


def _tip(host: GitHost) -> str:
    try:
        return mirror_of(host.environment).heads().get(host.environment.branch, "")
    except GitError:
        return ""  # which is reported with the repository


def _rules(name: str, branch: str, found: Protection) -> Iterator[Observation]:
    if found.required is None:
        yield Observation(name, "note", f"It cannot be told whether {branch} requires the two statuses.", found.note)
        return
    if missing := " or ".join(status for status in STATUSES if status not in found.required):
        sentence = f"{branch} does not require {missing}, so a pull request can be merged against Redline's word."
        yield Observation(name, "note", sentence, found.remedy or "Require both in the branch's protection.")
    else:
        yield Observation(name, "ok", f"{branch} requires {' and '.join(STATUSES)}.")
    if found.caveat:
        yield Observation(name, "note", found.caveat)
    if missing:
        return
    if found.pull_requests_only is False:
        yield Observation(name, "note", f"{branch} also takes direct pushes, which no status holds back.")
    if found.up_to_date is None:
        sentence = "It cannot be told whether a pull request must be up to date."
        yield Observation(name, "note", sentence, found.note)
    elif not found.up_to_date:
        sentence = "A pull request need not be up to date, so after a merge it stays green until Redline hears of that."
        yield Observation(name, "note", sentence, "Require branches to be up to date, or at least add the webhook.")


def _settings(host: GitHost) -> Iterator[Observation]:
    name, address = host.environment.name, urlsplit(host.url)
    if not HostLogin.objects.filter(user__is_active=True).exists():
        sentence = "No account has a login on the git host, so no pull request is judged."
        yield Observation(name, "problem", sentence, "Run: rl admin user set NAME --host-login LOGIN")
    if GitHost.objects.in_use().exclude(url=host.url).exists():
        sentence = "Another environment has another git host, and an account's login counts on both."
        yield Observation(name, "note", sentence, "See that each login is the same person's on each host.")
    if address.scheme == "http" and address.hostname not in ("localhost", "127.0.0.1", "::1"):
        yield Observation(name, "note", "The git host's address is not HTTPS, so the token travels unencrypted.")
