"""What the lineage picture says of each model's run."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from console.render import builds, movement
from gates.common.words import counted
from gates.report.document import Report
from gates.report.evidence import BeforeAfter, DifferentialEvidence
from gates.report.gate import State


@dataclass(frozen=True)
class Mark:
    kind: Literal["failed", "doubt", "moved", "same"]
    words: str

    @property
    def text(self) -> str:
        sign = {"failed": "✗", "doubt": "!", "moved": "≠", "same": "="}[self.kind]
        return f"{sign} {self.words}"


def marks_of(report: Report) -> dict[str, Mark]:
    """A model has one mark. Each step here overrules those before it."""
    marks = {each.model: _of_counts(each) for each in (report.impact.before_after if report.impact else ())}
    if run := builds.dry_run_of(report):
        unbuilt = (each for each in run.readers if each.outcome in ("not_run", "failed_before"))
        marks |= {each.model: Mark("doubt", builds.READER_WORDS[each.outcome]) for each in unbuilt}
        marks |= {each.model: Mark("doubt", "drops a failing test") for each in run.tests if each.outcome == "dropped"}
        failed = Counter(each.model for each in run.tests if each.outcome == "failed")
        marks |= {model: Mark("failed", f"{counted(count, 'test')} failed") for model, count in failed.items()}
        marks |= {each.model: Mark("failed", "failed") for each in run.readers if each.outcome == "failed"}
    for result in report.gates:
        words = "engines disagree" if isinstance(result.evidence, DifferentialEvidence) else "failed"
        for finding in result.findings if result.state is State.FAILED else ():
            if finding.model and finding.rule != "test-failed":
                marks[finding.model] = Mark("failed", words)
    return marks


def _of_counts(counts: BeforeAfter) -> Mark:
    rows = "all rows" if counts.whole else "sample"
    if movement.was_skipped(counts) or movement.is_same(counts):
        return Mark("same", f"same on {rows}")
    if bar := movement.whole_bar(counts):
        return Mark("moved", f"{movement.share(bar)} of {rows} moved")
    return Mark("moved", f"moved on {rows}") if movement.has_moved(counts) else Mark("doubt", "not compared")
