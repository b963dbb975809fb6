"""Findings at their lines, for a git host: SARIF 2.1.0, GitHub's workflow commands and GitLab's Code Quality."""

import hashlib
import posixpath
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from console.render import phrases
from console.render.plain import plain
from gates.release import RELEASE
from gates.report.document import Report
from gates.report.finding import Finding
from gates.report.gate import State

# Each annotation's level as SARIF calls it, and as GitHub does.
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_GITLAB_LEVELS = {"error": "blocker", "warning": "minor", "note": "info"}


def as_sarif(report: Report, folder: str = "") -> dict[str, Any]:
    annotations = list(_annotations(report))
    rules = dict.fromkeys(finding.rule for _, finding in annotations)
    states = [result.state for result in (*report.gates, report.impact) if result]
    run = {
        "tool": {"driver": {"name": "Redline", "version": RELEASE, "rules": [{"id": rule} for rule in rules]}},
        "columnKind": "unicodeCodePoints",
        # A gate that could not run has no finding, which must not read as a clean run.
        "invocations": [
            {
                "executionSuccessful": State.COULD_NOT_RUN not in states and State.RUNNING not in states,
                "toolExecutionNotifications": [
                    {
                        "level": "note" if report.verdict.submit.allowed else "error",
                        "message": {"text": report.verdict.submit.sentence},
                    }
                ],
            }
        ],
        "results": [_sarif_result(level, finding, folder) for level, finding in annotations],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def as_github(report: Report, folder: str = "", impact_only: bool = False) -> Iterator[str]:
    for level, finding in _annotations(report):
        line, column = (1, 1) if finding.compiled else (finding.line, finding.column)
        keys = {"file": _path(folder, finding), "line": line, "col": column, "title": finding.rule}
        listed = ",".join(
            f"{key}={_data(str(value)).replace(':', '%3A').replace(',', '%2C')}" for key, value in keys.items()
        )
        yield f"::{_GITHUB_LEVELS[level]} {listed}::{_data(_message(finding))}"
    answer = report.verdict.submit
    sentence = report.impact.sentence if impact_only and report.impact and answer.allowed else answer.sentence
    yield f"::{_GITHUB_LEVELS[_verdict_level(report)]} title=Redline::{_data(sentence)}"


def as_gitlab(report: Report, folder: str = "") -> list[dict[str, Any]]:
    annotations = list(_annotations(report))
    # A gate that could not run has no finding, and an empty report reads as a clean one.
    if (level := _verdict_level(report)) != "note":
        annotations.append((level, Finding("redline.yml", 1, 1, "verdict", "", report.verdict.submit.sentence)))
    issues, seen = [], Counter[str]()
    for level, finding in annotations:
        path, message = _path(folder, finding), " ".join(map(plain, _message(finding).split("\n")))
        # GitLab shows one issue for each fingerprint. This one stays when lines move.
        seen[identity := ascii((finding.rule, path, message))] += 1
        issues.append(
            {
                "description": message,
                "check_name": finding.rule,
                "fingerprint": hashlib.sha256(f"{identity}{seen[identity]}".encode()).hexdigest(),
                "severity": _GITLAB_LEVELS[level],
                "location": {"path": path, "lines": {"begin": 1 if finding.compiled else finding.line}},
            }
        )
    return issues


def _verdict_level(report: Report) -> str:
    """A job that passes with SQL that was not run, or files that were not read, must not look clean."""
    if not report.verdict.submit.allowed:
        return "error"
    return "warning" if report.unchecked or (report.gates and report.verdict.exit_code) else "note"


def _annotations(report: Report) -> Iterator[tuple[str, Finding]]:
    for result in report.gates:
        yield from (("error", finding) for finding in result.findings)
        yield from (("note", note) for note in result.notes)
    yield from (("error", finding) for finding in phrases.impact_findings(report))
    for each in report.unchecked:
        yield "warning", Finding(each.file, 1, 1, f"unchecked/{each.reason}", each.file, each.sentence)
    files = {item.name: item.file for item in report.items}
    for hit in report.policy.hits if report.policy else ():
        if hit.decision != "allow":
            heading, lines = phrases.hit_lines(hit)
            file = files.get(hit.model or "") or next(
                iter([*files.values(), *(u.file for u in report.unchecked)]), "redline.yml"
            )
            finding = Finding(file, 1, 1, f"policy/{hit.rule}", heading, "\n".join([heading, *lines]))
            yield "error" if hit.decision == "block" else "warning", finding


def _sarif_result(level: str, finding: Finding, folder: str) -> dict[str, Any]:
    region = {"startLine": 1} if finding.compiled else {"startLine": finding.line, "startColumn": finding.column}
    if finding.end_line and finding.end_column and not finding.compiled:
        region |= {"endLine": finding.end_line, "endColumn": finding.end_column}
    location = {"artifactLocation": {"uri": quote(_path(folder, finding))}, "region": region}
    # In SARIF's plain text, square brackets make a link.
    text = _message(finding).replace("[", r"\[").replace("]", r"\]")
    return {
        "ruleId": finding.rule,
        "level": level,
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
    }


def _path(folder: str, finding: Finding) -> str:
    return posixpath.normpath(posixpath.join(folder, finding.file))


def _message(finding: Finding) -> str:
    where = f" (line {finding.line} of the compiled SQL)" if finding.compiled else ""
    return finding.message + where + (f"\nInstead: {finding.instead}" if finding.instead else "")


def _data(text: str) -> str:
    return "%0A".join(plain(line).replace("%", "%25") for line in text.split("\n"))
