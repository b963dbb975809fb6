"""`rl policy`: start a policy, check it, and replay history under it."""

from collections.abc import Iterator
from pathlib import Path

import click

from changesets.repository import Commit, Repository
from changesets.repository.sides import sides
from console.cli.compare_options import FILE
from console.cli.output import output_option, print_json, progress_when_slow
from console.render.plain import plain
from console.render.text import finding_lines
from console.workspace import Workspace, find_root
from gates.common.serial import to_json
from gates.common.words import counted
from gates.errors import PlainError
from gates.judging import chain
from gates.policy.reader import read_policy
from gates.policy.replay import Replay, Replayed, tally
from gates.policy.starter import starter_policy
from gates.policy.traps import traps_in
from gates.project.layout import POLICY_STEMS, SUFFIXES
from gates.project.model import PolicyFile, Project
from gates.project.proposal import Artifacts, Request
from gates.project.propose import read_head
from gates.project.tree import Tree
from gates.project.yaml_file import YamlError
from gates.report.finding import Finding
from gates.report.ruling import Ruling

_policy_option = click.option("--policy", "file", type=FILE, help="Default: the project's policy file.")
_manifest_option = click.option("--manifest", type=FILE, help="dbt's manifest.json, for the labels in it.")
_env_option = click.option("--env", "environment", default="prod", show_default=True, help="Whose overlays to read.")


@click.group()
def policy() -> None:
    """Start, validate and replay a policy."""


@policy.command()
@click.argument("path", type=FILE, required=False)
@_policy_option
@_manifest_option
@_env_option
@output_option()
def validate(path: Path | None, file: Path | None, manifest: Path | None, environment: str, output: str) -> int:
    """Check a policy file, and warn of rules that will not do what they seem to.

    Exits 1 if the file does not load. Warnings leave the exit code at 0.
    """
    chosen = _read(path or file)
    errors: tuple[Finding, ...] = ()
    warnings: tuple[Finding, ...] = ()
    project = _project(manifest, environment)
    try:
        loaded, document = read_policy(chosen)
        warnings = traps_in(loaded, document, project)
        sentence = f"{chosen.file} is valid: {counted(len(loaded.rules), 'rule')}, {counted(len(warnings), 'warning')}."
        sentence += "" if project else " Labels were not checked, as the project could not be read."
    except YamlError as error:
        errors = error.findings
        sentence = f"{chosen.file} does not load: {counted(len(errors), 'error')}."
    if output == "json":
        listed = {"errors": list(map(to_json, errors)), "warnings": list(map(to_json, warnings))}
        print_json({"schema_version": 1, "file": chosen.file, "valid": not errors, **listed, "sentence": sentence})
    else:
        for finding in errors or warnings:
            click.echo("\n".join(finding_lines(finding, "error" if errors else "warning")))
        click.echo(plain(sentence))
    return int(bool(errors))


@policy.command()
@click.option("--force", is_flag=True, help="Replace the policy file that is there.")
@click.option("--stdout", is_flag=True, help="Print it, and write nothing.")
@_manifest_option
@_env_option
@output_option()
def init(force: bool, stdout: bool, manifest: Path | None, environment: str, output: str) -> None:
    """Write a starter policy, with guards for the labels that the project has."""
    text = starter_policy(_project(manifest, environment) or Project())
    if stdout:
        click.echo(text, nl=False)
        return
    existing = _existing()
    if existing and not force:
        raise PlainError(
            f"There is a {existing.name} already. Add --force to replace it, or --stdout to see a starter."
        )
    path = existing or _root() / "policy.yml"
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise PlainError(f"{path} cannot be written: {error.strerror}.") from None
    if output == "json":
        print_json({"schema_version": 1, "file": str(path)})
    else:
        click.echo(f"Wrote {path.name}. See what it would have ruled with `rl policy test --last 20`.")


@policy.command()
@click.option("--last", type=click.IntRange(min=1), default=20, show_default=True, help="How many commits to replay.")
@click.option("--ref", default="HEAD", show_default=True, help="The branch or commit whose history it is.")
@_policy_option
@_env_option
@output_option()
def test(last: int, ref: str, file: Path | None, environment: str, output: str) -> int:
    """Rule on past commits by today's policy, each against its first parent, and count the hits of each rule.

    Exits 2 if no commit could be ruled on.
    """
    chosen, workspace = _read(file), Workspace(find_root())
    loaded, _ = read_policy(chosen)
    repository = workspace.repository
    if repository is None:
        raise PlainError("This is no git repository, so there is no history to replay.")
    tip = repository.resolve(ref)
    if tip is None:
        raise PlainError(f"`{ref}` is no branch, tag or commit of this repository.")
    commits = [commit for commit in repository.history(tip, last) if commit.parents]
    rulings = []
    with progress_when_slow("Replaying history") as tell:
        for position, commit in enumerate(commits, 1):
            tell(f"Replaying commit {position} of {len(commits)}")
            rulings.append(_replayed(repository, workspace.folder, commit, chosen, environment))
    replay = tally(loaded, rulings)
    if output == "json":
        print_json(to_json(replay))
    else:
        click.echo("\n".join(map(plain, _replay_lines(replay))))
    return 2 if commits and replay.decisions["undecided"] == len(commits) else 0


def _replayed(
    repository: Repository, folder: str, commit: Commit, chosen: PolicyFile, environment: str
) -> tuple[Replayed, Ruling]:
    base, head = sides(repository, commit.parents[0], commit.id, folder, folder)
    report = chain.examine(Request(head, base, environment, policy=chosen), gates=False).report
    ruling, reason = report.policy or Ruling(), None
    if ruling.decision is None and report.impact:
        reason = report.impact.unreadable[0].message if report.impact.unreadable else report.impact.sentence
    rules = tuple(dict.fromkeys(hit.rule for hit in ruling.hits))
    return Replayed(commit.id, commit.subject, ruling.decision, rules, reason), ruling


def _replay_lines(replay: Replay) -> Iterator[str]:
    if not replay.commits:
        yield "There is no commit with a parent to compare it with."
        return
    for each in replay.commits:
        detail = each.reason or ", ".join(each.rules)
        yield f"{each.commit[:8]}  {each.decision or 'undecided':<9}  {each.subject}" + (
            f"  ({detail})" if detail else ""
        )
    if replay.rules:
        width = max(len("Rule"), *(len(count.rule) for count in replay.rules))
        yield ""
        yield f"{'Rule':<{width}}  Action  Commits  Hits  On unknown"
        for count in replay.rules:
            numbers = f"{count.commits:>7}  {count.hits:>4}  {count.fired_on_unknown:>10}"
            yield f"{count.rule:<{width}}  {count.decision:<6}  {numbers}"
    decisions = ", ".join(f"{count} {decision}" for decision, count in replay.decisions.items() if count)
    skipped = f" Rules were skipped {counted(replay.skipped, 'time')}." if replay.skipped else ""
    yield ""
    yield f"{counted(len(replay.commits), 'commit')}: {decisions}.{skipped}"


def _root() -> Path:
    """A folder that has only dbt's artifacts and a policy is no project, and still has a policy to check."""
    try:
        return find_root()
    except PlainError:
        return Path.cwd()


def _existing() -> Path | None:
    root = _root()
    paths = (root / (stem + suffix) for stem in POLICY_STEMS for suffix in SUFFIXES)
    return next((path for path in paths if path.is_file()), None)


def _read(named: Path | None) -> PolicyFile:
    path = named or _existing()
    if path is None:
        raise PlainError("There is no policy.yml here. Write one with `rl policy init`, or name one with --policy.")
    return PolicyFile(str(path) if named else path.name, path.read_bytes())


def _project(manifest: Path | None, environment: str) -> Project | None:
    """None if some of its labels may be out of sight."""
    root = _root()
    workspace = Workspace(root)
    tree = workspace.head() if any(root.glob("redline.y*ml")) and not manifest else Tree()
    compiled = root / "target" / "manifest.json"
    manifest = manifest or (
        workspace.compiled_manifest(tree) if tree.files else compiled if compiled.is_file() else None
    )
    if not tree.files and not manifest:
        return None
    artifacts = Artifacts(manifest.read_bytes()) if manifest else None
    project = read_head(Request(tree, environment=environment, head_artifacts=artifacts))
    return None if any(fault.model is None for fault in project.unreadable) else project
