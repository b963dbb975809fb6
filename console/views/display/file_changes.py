"""A change set's files as diffs, with findings and comments at their lines."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from changesets.queries.discussion import PlacedComment
from changesets.queries.files import FileChange
from console.views.display.diff import Gap, Place, Row, anchor, diff_rows, folded
from console.views.display.highlight import Span
from console.views.paging import whole_number
from gates.report.document import Report
from gates.report.finding import Finding
from gates.report.gate import Reason

# Past this many rows shown or characters compared, a file's diff is shown only when it is asked for.
MAX_ROWS = 3_000
MAX_CHARACTERS = 600_000
# A diff of more rows than this is one tab stop, and has a link to skip it.
FEW_ROWS = 10
# A finding, and the tone in which it is shown.
Toned = tuple[Finding, str]


@dataclass
class FileDiff:
    file: FileChange
    rows: list[Row | Gap] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    findings: int = 0
    is_left_out: bool = False
    # Those with no line here: in compiled SQL, or on a line that has changed since.
    loose_findings: list[Toned] = field(default_factory=list)
    loose_comments: list[PlacedComment] = field(default_factory=list)
    # Why the gates did not check it, or a part of it.
    unchecked: list[str] = field(default_factory=list)

    @property
    def is_long(self) -> bool:
        return len(self.rows) > FEW_ROWS


@dataclass(frozen=True)
class Looking:
    """What the reader asked for."""

    # The old side is an earlier revision, so its lines take no comments.
    since: bool = False
    # The file to show with no line left out.
    whole: str = ""
    # The file and line on which a comment is being written.
    writing: tuple[str, Place] | None = None
    # The gaps that were opened, each by the anchor of one of its lines.
    opened: tuple[str, ...] = ()

    def opened_in(self, path: str) -> set[int]:
        file, pairs = anchor(path), (each.rpartition("-") for each in self.opened)
        return {whole_number(line) or 0 for start, _, line in pairs if start == file}


def findings_of(report: Report) -> list[Toned]:
    toned: list[Toned] = []
    for result in report.gates:
        toned += [(each, "warn" if result.reason == Reason.UNREADABLE else "bad") for each in result.findings]
        toned += [(each, "neutral") for each in result.notes]
    # A fault in an edited model is a break too, and is shown once.
    said = {(each.file, each.line, each.column, each.rule) for each, _ in toned}
    breaks = report.impact.breaks if report.impact else ()
    toned += [(each, "bad") for each in breaks if (each.file, each.line, each.column, each.rule) not in said]
    toned += [(each, "bad") for each in (report.policy.faults if report.policy else ())]
    return list(dict.fromkeys(toned))


def file_diffs(
    files: Sequence[FileChange], report: Report, comments: Sequence[PlacedComment], looking: Looking
) -> list[FileDiff]:
    findings, diffs = findings_of(report), []
    rows_left, characters_left = MAX_ROWS, MAX_CHARACTERS
    unchecked: dict[str, list[str]] = {}
    for each in report.unchecked:
        unchecked.setdefault(each.file.removesuffix("/"), []).append(each.sentence)
    for file in files:
        own_findings = [(finding, tone) for finding, tone in findings if finding.file == file.path]
        own_comments = [each for each in comments if each.starts_thread and each.path == file.path]
        is_asked_for = file.path == looking.whole or bool(looking.opened_in(file.path))
        diff = _file_diff(file, own_findings, own_comments, looking) if is_asked_for or characters_left > 0 else None
        characters_left -= len(file.old or "") + len(file.new or "")
        if diff is None or (len(diff.rows) > rows_left and not is_asked_for):
            diff = FileDiff(file, is_left_out=True, loose_findings=own_findings, loose_comments=own_comments)
        rows_left -= 0 if is_asked_for else len(diff.rows)
        diff.findings = len(own_findings)
        diff.unchecked = list(dict.fromkeys((*unchecked.get(file.path, ()), *unchecked.get(file.old_path, ()))))
        diffs.append(diff)
    return diffs


def threads_elsewhere(files: Sequence[FileChange], comments: Sequence[PlacedComment]) -> list[PlacedComment]:
    """On files that this diff does not have, as when their change was taken back."""
    paths = {file.path for file in files}
    return [each for each in comments if each.starts_thread and each.path not in paths]


def _file_diff(
    file: FileChange, findings: Sequence[Toned], comments: Sequence[PlacedComment], looking: Looking
) -> FileDiff:
    rows = [] if file.old is None or file.new is None else diff_rows(file.old, file.new, file.path)
    diff = FileDiff(file, added=sum(not row.old for row in rows), removed=sum(not row.new for row in rows))
    by_place = {place: row for row in rows for place in row.places if not (looking.since and place[0] == "old")}
    kept = _place_findings(diff, by_place, findings) | _place_comments(diff, by_place, comments)
    if looking.writing and looking.writing[0] == file.path and looking.writing[1] in by_place:
        by_place[looking.writing[1]].writing = True
        kept.add(looking.writing[1])
    diff.rows = list(rows) if file.path == looking.whole else folded(rows, kept, looking.opened_in(file.path))
    return diff


def _place_findings(diff: FileDiff, rows: dict[Place, Row], findings: Sequence[Toned]) -> set[Place]:
    kept: set[Place] = set()
    for finding, tone in findings:
        if finding.compiled or ("new", finding.line) not in rows:
            diff.loose_findings.append((finding, tone))
            continue
        last = finding.end_line or finding.line
        # As many lines as its excerpt has, so that a fault of a whole statement does not underline all of it.
        for number in range(finding.line, min(last, finding.excerpt[-1].number if finding.excerpt else last) + 1):
            if row := rows.get(("new", number)):
                text = row.line.text
                start = finding.column - 1 if number == finding.line else len(text) - len(text.lstrip())
                end = finding.end_column - 1 if number == last and finding.end_column else len(text)
                row.marks.append(Span(start, end, "fault"))
        rows["new", finding.line].findings.append((finding, tone))
        kept.add(("new", finding.line))
    return kept


def _place_comments(diff: FileDiff, rows: dict[Place, Row], comments: Sequence[PlacedComment]) -> set[Place]:
    kept: set[Place] = set()
    for each in comments:
        if (place := (each.comment.side, each.line or each.replaced_by or 0)) in rows:
            rows[place].comments.append(each)
            kept.add(place)
        else:
            diff.loose_comments.append(each)
    return kept
