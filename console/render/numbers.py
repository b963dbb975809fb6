"""What happens to the numbers: the lead of the pages, the terminal and Markdown."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from console.render import builds, movement
from console.render.movement import Bar
from console.render.sentence import Sentence, names, say
from gates.common.words import counted
from gates.report.document import Report
from gates.report.evidence import BeforeAfter, DryRunEvidence

HEADING = "What happens to the numbers"
MOST_MODELS = 40
_MOST_FAILURES = 5
_NO_RUN = DryRunEvidence("", "", 0, (), ())


@dataclass(frozen=True)
class Moved:
    """A model that moved, failed, or could not be compared."""

    model: str
    is_edited: bool
    # None where it failed, or nothing but a test of it has anything to say.
    counts: BeforeAfter | None
    failures: tuple[Sentence, ...]
    warnings: tuple[str, ...]

    @property
    def sentence(self) -> Sentence | None:
        return movement.sentence(self.counts) if self.counts else None

    @property
    def where(self) -> str:
        return movement.where(bool(self.counts and self.counts.whole))

    @property
    def bars(self) -> list[Bar]:
        return movement.bars(self.counts) if self.counts else []

    @property
    def gauge(self) -> str:
        """One bar in text, for all that moved."""
        bar = self.counts and movement.whole_bar(self.counts)
        return f"{movement.blocks(bar)} {movement.share(bar):>4}" if bar else ""

    @property
    def details(self) -> list[str]:
        """Each column's figures, where the sentence does not give them."""
        columns = [bar for bar in self.bars if bar.column is not None]
        if len(columns) == 1 and len(columns[0].segments) == 1:
            return []
        return [*(f"{bar.column}: {bar.figures}" for bar in columns), *filter(None, [self.more_columns])]

    @property
    def more_columns(self) -> str:
        more = len(self.counts.columns) - movement.MOST_COLUMNS if self.counts else 0
        return f"and {counted(more, 'more column')}" if more > 0 else ""


@dataclass(frozen=True)
class Numbers:
    # Edited ones first, then those that failed.
    models: list[Moved]
    # Tests that the change drops, and that would now fail.
    dropped: list[Sentence]
    # One line for each kind of model that has no entry of its own.
    rest: list[Sentence]

    @property
    def left_out(self) -> list[str]:
        more = len(self.models) - MOST_MODELS
        return [f"and {more:,} more (see -o json)"] if more > 0 else []

    def __bool__(self) -> bool:
        return bool(self.models or self.dropped or self.rest)


def numbers_of(report: Report) -> Numbers:
    run = builds.dry_run_of(report) or _NO_RUN
    counts = report.impact.before_after if report.impact else ()
    edited = {item.name for item in report.items} | {each.model for each in run.models}
    told = {each.model: each for each in counts if not movement.was_skipped(each) and not movement.is_same(each)}
    # With nothing to compare with there is no lead, and the gates tell of what failed.
    failures = _failures(run) if report.impact else {}
    repeats = {
        note.model: (note.message,) for gate in report.gates for note in gate.notes if note.rule == "repeats-rows"
    }
    models = [
        Moved(name, name in edited, told.get(name), _few(failures.get(name, [])), repeats.get(name, ()))
        for name in {**told, **failures}
    ]
    return Numbers(
        sorted(models, key=lambda each: (not each.is_edited, not each.failures)),
        [builds.dropped_test(test) for test in run.tests if test.outcome == "dropped"],
        list(_rest(report, counts, run)) if report.impact else [],
    )


def _failures(run: DryRunEvidence) -> dict[str, list[Sentence]]:
    found: dict[str, list[Sentence]] = defaultdict(list)
    for reader in run.readers:
        if reader.outcome == "failed":
            cause = f" ({reader.error_class.replace('_', ' ')})" if reader.error_class else ""
            found[reader.model].append(say(f"It ran before, and now fails on {movement.where(run.whole)}{cause}."))
    for test in run.tests:
        if test.outcome == "failed":
            found[test.model].append(builds.failed_test(test))
    return found


def _few(failures: list[Sentence]) -> tuple[Sentence, ...]:
    more = len(failures) - _MOST_FAILURES
    return (*failures[: _MOST_FAILURES - 1], say(f"{more + 1:,} more tests fail.")) if more > 0 else tuple(failures)


def _rest(report: Report, counts: Sequence[BeforeAfter], run: DryRunEvidence) -> Iterator[Sentence]:
    changes = report.impact.changes if report.impact else ()
    reshaped = {change.model for change in changes if change.kind in ("added", "removed")}
    for whole in (True, False):
        if same := [each.model for each in counts if movement.is_same(each) and each.whole == whole]:
            shared = ", in the columns that both versions have" if reshaped.intersection(same) else ""
            caution = "" if whole else " Rows outside the sample may still move."
            yield say(f"On {movement.where(whole)}, nothing moves in ", names(same), f"{shared}.{caution}")
    for whole in (True, False):
        if skipped := [each.model for each in counts if movement.was_skipped(each) and each.whole == whole]:
            yield say(f"On {movement.where(whole)}, the inputs of ", names(skipped), " come out as before.")
    if uncounted := [each.model for each in run.readers if each.outcome in ("not_run", "failed_before")]:
        yield say("There are no counts for ", names(uncounted), ", which could not be built.")
    if run.hidden_readers:
        yield say(f"The change also reaches {counted(run.hidden_readers, 'reader')} that you may not see.")
