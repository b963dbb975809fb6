"""`rl impact`: impact and policy alone, which need no data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import console.render.formats  # noqa: F401  (now, while the sandbox starts, and not once it has answered)
from console.cli.compare_options import comparison_options
from console.cli.examples import example_search, examples_option
from console.cli.output import output_option, print_report, progress_when_slow, write_option
from console.comparison import CompareOptions
from console.render import CI_FORMATS
from console.workspace import Workspace, find_root
from gates.errors import PlainError
from gates.judging import chain
from gates.project.layout import POLICY_STEMS, SUFFIXES
from gates.report.impact import Impact, Reached
from gates.report.reach import objects_in
from gates.report.ruling import Ruling
from gates.report.visibility import cut_for


def _reaches(wanted: Callable[[Reached], bool]) -> Callable[[Impact, Ruling], bool]:
    return lambda found, _: any(wanted(reached) for change in found.changes for reached in objects_in(change.reach))


_FAIL_ON: dict[str, Callable[[Impact, Ruling], bool]] = {
    "none": lambda found, ruling: False,
    "policy": lambda found, ruling: ruling.decision == "block",
    "any": lambda found, ruling: ruling.decision != "allow" or any(change.breaking for change in found.changes),
    # Parrant's other values.
    "tests": lambda found, ruling: bool(found.breaks),
    "exposures": _reaches(lambda reached: reached.kind == "exposure"),
    "critical": _reaches(lambda reached: "derived_recompute" in reached.mechanisms),
}


@click.command()
@comparison_options
@click.option("--fail-on", type=click.Choice(list(_FAIL_ON)), default="none", show_default=True, help="When to exit 1.")
@examples_option
@output_option(*CI_FORMATS)
@write_option
# Parrant's flags, so that its command lines keep working.
@click.option("--format", "parrant_output", type=click.Choice(["markdown", "json"]), hidden=True)
@click.option("--ci", "--explain", "--no-overrides", is_flag=True, hidden=True, expose_value=False)
def impact(
    fail_on: str,
    output: str,
    parrant_output: str | None,
    examples: bool = False,
    files: Sequence[tuple[str, Path]] = (),
    **options: Any,
) -> int:
    """Say what a change means, what it reaches, and what the policy rules. It needs no data.

    With --base-manifest and no --base it compares two sets of dbt's artifacts, and needs no repository.
    Exits 1 only as --fail-on says, and 2 when nothing could be decided.
    """
    comparison = CompareOptions(**options)
    bare_artifacts = comparison.base_manifest is not None and comparison.base is None
    if comparison.manifest and not comparison.base_manifest:
        raise PlainError("--manifest needs --base-manifest, from `dbt compile` on the base.")
    workspace = None if bare_artifacts else Workspace(find_root())
    request = (_with_defaults(comparison) if bare_artifacts else comparison).request(workspace)
    add_examples = example_search(examples)
    with progress_when_slow("Working out what the change means and reaches") as tell:
        report = add_examples(chain.examine(request, gates=False).report, request, tell)
    shown = cut_for(report, request.grants, is_author=True)
    folder = workspace.folder if workspace else ""
    print_report(shown, parrant_output or output, folder=folder, impact_only=True, files=files)
    if report.impact is None or report.policy is None or report.policy.decision is None:
        return 2
    return 1 if _FAIL_ON[fail_on](report.impact, report.policy) else 2 if report.policy.faults else 0


def _with_defaults(comparison: CompareOptions) -> CompareOptions:
    """dbt's own place for the manifest, and the policy of this folder: there is no base tree to take one from."""
    manifest = comparison.manifest or Path("target/manifest.json")
    if not manifest.is_file():
        raise PlainError(f"There is no {manifest}. Run `dbt compile`, or name the file with --manifest.")
    policies = (Path(stem + suffix) for stem in POLICY_STEMS for suffix in SUFFIXES)
    policy = comparison.policy or next((path for path in policies if path.is_file()), None)
    return replace(comparison, manifest=manifest, policy=policy)
