"""The commands that act on change sets through the API. They show what the server said, and work nothing out."""

from typing import Any

import click

from console.cli.client import Client
from console.cli.output import output_option, print_json, progress
from console.cli.table import table_lines
from console.client import segment
from console.render import CI_FORMATS
from gates.errors import PlainError

_STATES = ("draft", "submitted", "approved", "applied", "closed")
_PAGE = 200

_change_set = click.argument("change_set", metavar="ID")
_revision = click.option(
    "--revision",
    type=click.IntRange(1),
    help="The revision that you read; it is refused if there is a newer one.  [default: the latest]",
)


@click.command()
@click.argument("name", metavar="[BRANCH]", required=False)
@click.option("--branch", help="The same as BRANCH.")
@click.option("--env", "environment", help="Needed only where you have several.")
@click.option("--title", default="", help="[default: the subject of the branch's last commit]")
@click.option("--description", default="")
@output_option()
def propose(
    name: str | None, branch: str | None, environment: str | None, title: str, description: str, output: str
) -> None:
    """Open a change set for a branch that has been pushed: by default, the one that is checked out."""
    client = Client.configured(output)
    body = {"environment": environment, "branch": name or branch or _checked_out(), "title": title}
    made = client.post("/change-sets", json=body | {"description": description})
    if made.get("opened", True):
        client.show(made, f"Opened {made['id']}: {made['title']}", made["url"])
    else:
        state = f"It was open already, and is at revision {made['revision']} ({made['head'][:12]})."
        client.show(made, f"Found {made['id']}: {made['title']}", state, made["url"])


@click.command(name="list")
@click.option("--env", "environment", help="Only this environment's.")
@click.option("--state", type=click.Choice(_STATES))
@click.option("--open", "view", flag_value="open", help="Only those that are neither applied nor closed.")
@click.option("--mine", "view", flag_value="mine", help="Only those that you wrote.")
@click.option("--waiting", "view", flag_value="waiting", help="Only those that wait for you.")
@click.option("--search", help="Words of the title, branch or id.")
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True)
@output_option()
def list_change_sets(limit: int, output: str, **filters: str | None) -> None:
    """List change sets, the latest first."""
    client = Client.configured(output)
    page = client.get("/change-sets", limit=min(limit, _PAGE), **filters)
    found = page["change_sets"]
    while page["change_sets"] and len(found) < min(limit, page["count"]):
        page = client.get("/change-sets", limit=min(limit - len(found), _PAGE), offset=len(found), **filters)
        found = found + page["change_sets"]
    keys = ("id", "environment", "state", "outcome", "author", "title")
    lines = table_lines(keys, found) or ["No change sets."]
    if page["count"] > len(found):
        lines.append(f"{len(found)} of {page['count']}; raise --limit for more.")
    client.show(page | {"change_sets": found}, *lines)


@click.command()
@_change_set
@click.option("--wait", is_flag=True, help="Wait until nothing is running.")
@click.option("--timeout", type=click.FloatRange(0), default=1800, show_default=True, help="Of --wait, in seconds.")
@click.option("--whole", is_flag=True, help="Run them again on all the data, however much that is, and wait.")
@output_option(*CI_FORMATS)
def gates(change_set: str, wait: bool, timeout: float, output: str, whole: bool = False) -> int:
    """Show what the gates, impact and policy said of a change set.

    Exits 0 if it passed, 1 if a gate failed or could not run or the policy blocks, and 2 if something is still
    running or went unchecked, or the call failed.
    """
    client, path = Client.configured(output), f"{_path(change_set)}/gates"
    if whole:
        client.post(f"{_path(change_set)}/run-whole", json={})
    document = client.get(path)
    if (wait or whole) and not document["verdict"]["settled"]:
        progress("Waiting for the gates…")
        document = client.wait_until_settled(path, document, timeout)
    if output == "json":
        print_json(document)
    else:
        _print_report(document, output)
    return int(document["verdict"]["exit_code"])


@click.command()
@_change_set
@output_option()
def submit(change_set: str, output: str) -> None:
    """Ask the gates again, and submit for review if they allow it. A refusal exits 1."""
    _act(Client.configured(output), change_set, "submit", {})


@click.command()
@_change_set
@output_option()
def check_again(change_set: str, output: str) -> None:
    """Fetch the branch and ask the gates again. It submits nothing; `rl gates` gives the verdict's exit code."""
    _act(Client.configured(output), change_set, "check-again", {})


@click.command()
@_change_set
@_revision
@click.option("-m", "--message", default="", help="A comment to go with it.")
@output_option()
def approve(change_set: str, revision: int | None, message: str, output: str) -> None:
    """Approve one revision of a change set. A refusal exits 1."""
    client = Client.configured(output)
    revision = revision or client.get(_path(change_set))["revision"]
    _act(client, change_set, "approve", {"revision": revision, "body": message})


@click.command()
@_change_set
@_revision
@output_option()
def apply(change_set: str, revision: int | None, output: str) -> None:
    """Merge an approved change set into its environment's branch. A refusal exits 1."""
    _act(Client.configured(output), change_set, "apply", {"revision": revision})


@click.command()
@click.option("--env", "environment", help="[default: all of yours]")
@output_option()
def sync(environment: str | None, output: str) -> int:
    """Fetch the environments' branches now. Exits 1 if a repository did not answer."""
    client = Client.configured(output)
    answer = client.post("/sync", json={"environment": environment})
    synced = answer["environments"]
    client.show(answer, *(f"{e['name']}: {e['sync_error'] or 'synced, at ' + e['tip'][:12]}" for e in synced))
    return int(any(each["sync_error"] for each in synced))


def _path(change_set: str) -> str:
    return f"/change-sets/{segment(change_set.strip())}"


def _act(client: Client, change_set: str, action: str, body: dict[str, Any]) -> None:
    answer = client.post(f"{_path(change_set)}/{action}", json=body)
    client.show(answer, answer["sentence"])


def _print_report(document: dict[str, Any], output: str) -> None:
    from console.cli.output import print_report
    from console.render.plain import plain
    from gates.common.serial import from_json
    from gates.report.document import Report

    if output == "text":
        about = document["change_set"]
        click.echo(plain(f"{about['id']}: {about['title']}"))
        click.echo(plain(f"{about['state']}, revision {about['revision']} ({about['head'][:12]})"))
        click.echo(plain(merged["sentence"]) + "\n" if (merged := about.get("merged")) else "")
    print_report(from_json(Report, document), output)


def _checked_out() -> str:
    from pathlib import Path

    from changesets.repository import Repository

    repository = Repository.containing(Path.cwd())
    branch = repository.current_branch() if repository else None
    if branch is None:
        raise PlainError("No branch is checked out here. Name one: rl propose BRANCH")
    return branch
