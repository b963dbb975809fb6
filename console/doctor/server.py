"""A server's settings, services and environments."""

from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.core import checks, mail
from django.db import connection

from changesets.access.lookup import mirror_of
from changesets.access.rights import people_with
from changesets.actions.hosts import host_of
from changesets.models import Destination, Environment, Role
from changesets.syncing.project_folder import NoProject, folder_after, folder_of_tip
from console.broker.config import CONTROL_QUEUE
from console.broker.consume import queue_lengths
from console.celery import app
from console.doctor import Observation, machine
from console.doctor.git_host import git_host
from console.server.startup import database_faults, has_pending_migrations
from gates.common.words import counted
from gates.errors import PlainError
from gates.models import PlaneRecord, WorkerRecord


def server() -> Iterator[Observation]:
    yield machine.disk(settings.RL_HOME)
    for message in checks.run_checks(tags=["redline"]):
        yield Observation("settings", "problem" if message.is_serious() else "note", message.msg, message.hint or "")
    yield _broker()
    try:
        with database_faults():
            if has_pending_migrations():
                yield Observation("database", "problem", "Its tables are missing or out of date.", "Start rl serve.")
                return
            yield Observation("database", "ok", f"{connection.display_name} answers, and is up to date.")
            yield from _contents()
    except PlainError as error:
        yield Observation("database", "problem", str(error))


def _broker() -> Observation:
    try:
        waiting = queue_lengths(app, [CONTROL_QUEUE])[CONTROL_QUEUE]
    except PlainError as error:
        return Observation("broker", "problem", str(error))
    return Observation("broker", "ok", f"It answers, and holds {counted(waiting, 'message')} for the workers.")


def _contents() -> Iterator[Observation]:
    if workers := sum(worker.is_alive for worker in WorkerRecord.objects.all()):
        yield Observation("workers", "ok", f"{counted(workers, 'worker')} running.")
    else:
        yield Observation(
            "workers", "problem", "None is running, so nothing is judged.", "Start rl serve or rl worker."
        )
    if not User.objects.filter(is_superuser=True, is_active=True).exists():
        remedy = "Open the link that rl serve prints, or run: rl admin user add NAME --admin"
        yield Observation("accounts", "problem", "There is no admin.", remedy)
    if not Environment.objects.exists():
        yield Observation("environments", "problem", "There is none.", "Run: rl admin env add prod --repo ADDRESS")
    for environment in Environment.objects.all():
        yield _repository(environment)
        yield from _plane(environment)
        yield from _access(environment)
        if host := host_of(environment):
            yield from git_host(host)
    if settings.EMAIL_HOST or Destination.objects.filter(kind=Destination.Kind.EMAIL).exists():
        yield _mail()


def _repository(environment: Environment) -> Observation:
    name, remedy = environment.name, f"Mend it, or run: rl admin env set {environment.name} --repo ADDRESS --branch B"
    mirror = mirror_of(environment)
    try:
        if not (tip := mirror.heads().get(environment.branch)):
            return Observation(name, "problem", f"The repository has no branch {environment.branch}.", remedy)
        mirror.fetch([tip])
        environment.folder = folder_after(mirror, environment, tip)
        folder_of_tip(mirror, environment, tip)
    except NoProject as missing:
        return Observation(name, "problem", missing.finding.message, missing.finding.instead or "")
    except PlainError as error:
        return Observation(name, "problem", str(error), remedy)
    return Observation(name, "ok", f"{environment.repository} answers, and has the branch {environment.branch}.")


def _plane(environment: Environment) -> Iterator[Observation]:
    name, record = environment.name, PlaneRecord.objects.filter(environment=environment.name).first()
    start = f"rl plane --env {name} --plane FILE"
    if environment.plane_file:
        yield from machine.plane_file(Path(environment.plane_file), name)
    elif record is None or record.info is None:
        remedy = f"Run {start} beside the data, or: rl admin env set {name} --plane FILE"
        yield Observation(name, "note", "It has no plane, so Dry run and Differential go unchecked.", remedy)
    elif record.is_alive:
        yield machine.engines(name, record.info)
    else:
        sentence = f"Its plane was last heard from at {record.seen_at:%Y-%m-%d %H:%M} UTC."
        yield Observation(name, "problem", sentence, f"Start {start}, and a worker to hear it.")


def _access(environment: Environment) -> Iterator[Observation]:
    name = environment.name
    if not environment.grants.filter(group__user__is_active=True).exists():
        remedy = f"Run: rl admin grant add GROUP 'raw.*' --env {name}"
        yield Observation(name, "problem", "Nobody has a grant, so Catalog finds no table.", remedy)
    if people_with(environment, Role.REVIEWER).count() < environment.required_approvals:
        remedy = f"Run: rl admin role set reviewer --user NAME --env {name}"
        yield Observation(name, "problem", "It has fewer reviewers than a change set needs approvals.", remedy)


def _mail() -> Observation:
    if not settings.EMAIL_HOST:
        return Observation("e-mail", "problem", "Notices are to go by e-mail, and no server is set.", "Set EMAIL_URL.")
    try:
        with mail.get_connection():
            return Observation("e-mail", "ok", f"{settings.EMAIL_HOST} answers.")
    except OSError as error:  # smtplib's errors are among them
        sentence = f"{settings.EMAIL_HOST} did not let us in ({type(error).__name__})."
        return Observation("e-mail", "problem", sentence, "Check EMAIL_URL.")
