"""Where an engine reads a step's inputs otherwise than their source does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gates.plane.job import PlaneJob
from gates.plane.native.adoption import Adoption, named_traits
from gates.plane.run.steps import Step
from gates.plane.run.tables import native_columns
from gates.plane.sampling.sample import Sample
from gates.plane.sources.native import NativeColumn, Trait

TYPE, COLLATION = "source_type", "source_collation"
# Operators that sort nothing, and comparisons with what is plainly no text.
_NO_TEXT = r"(?:-?\d[\d.]*|(?:date|timestamp|interval)\s*'[^']*'|current_\w+|now\(\))(?!\s*(?:::|\|\|))"
_HARMLESS = re.compile(rf"<>|[-#]>>?|=>|(?:[<>]=?|\bbetween\b)\s*{_NO_TEXT}")
_SORTS_OR_FOLDS = re.compile(
    r"[<>~]|\b(?:order|between|min|max|greatest|least|upper|lower|initcap|ilike|similar|substring|regexp_\w+)\b"
)


@dataclass(frozen=True)
class Gap:
    reason: str
    engine: str
    # A word for the type, such as `enum`. None where it would tell of a hidden table.
    kind: str | None = None


@dataclass
class Gaps:
    job: PlaneJob
    sample: Sample
    adoption: Adoption

    @cached_property
    def possible(self) -> bool:
        return any(table.native for table in self.sample.tables.values())

    def of(self, step: Step, engine: str) -> set[Gap]:
        """Those of the steps before it count too, since their results are its rows."""
        steps = lineage(step) if self.possible else []
        sorts = any(_SORTS_OR_FOLDS.search(_HARMLESS.sub(" ", each.sql.lower())) for each in steps)
        return {
            gap
            for each in steps
            for on in {engine, *(each.engines[:1] if each is not step else ())}
            for gap in (*self._in_columns(each, on, sorts), *self._in_casts(each, on))
        }

    def _in_columns(self, step: Step, engine: str, sorts: bool) -> Iterator[Gap]:
        for name in sampled_inputs(step, self.sample):
            table = self.sample.tables[name]
            locale = table.native.locale if table.native else None
            lacks_locale = locale != (self.adoption.locale if engine == self.adoption.engine else None)
            for column, _ in native_columns(table):
                if not _may_read(step, column):
                    continue
                if column.type and self._lacks(engine, column.type):
                    yield Gap(TYPE, engine, None if name in self.job.hidden else column.type.peculiar)
                lacks_order = self._lacks(engine, column.collation) if column.collation else lacks_locale
                if column.holds_text and lacks_order and (sorts or column.blurs):
                    yield Gap(COLLATION, engine)

    def _in_casts(self, step: Step, engine: str) -> Iterator[Gap]:
        for name, trait in named_traits(self.sample, step.sql):
            spelled = rf'(?:[\w"]+\.)?"?{re.escape(name)}\b"?'
            used = rf"(?:::|\bcollate\b)\s*{spelled}|\bas\s+{spelled}\s*[)\[]|(?<!\w){spelled}\s*'"
            # To another engine, even a domain over an ordinary type is unknown.
            if (engine != self.adoption.engine or self._lacks(engine, trait)) and re.search(
                used, step.sql, re.IGNORECASE
            ):
                yield Gap(TYPE, engine)

    def _lacks(self, engine: str, trait: Trait) -> bool:
        if engine != self.adoption.engine:
            return trait.peculiar is not None
        return not (trait.whole and self.adoption.has(trait))


def lineage(step: Step) -> list[Step]:
    """It, and every step that is built for it."""
    steps, seen = [step], {step}
    for each in steps:
        steps += [built for built in dict.fromkeys(each.built_inputs) if built not in seen]
        seen.update(each.built_inputs)
    return steps


def sampled_inputs(step: Step, sample: Sample) -> list[str]:
    return [name for name, built in step.inputs.items() if built is None and name in sample.tables]


def _may_read(step: Step, column: NativeColumn) -> bool:
    words = re.findall(r"\w+", column.name)
    return not step.planned.names_its_columns or all(re.search(rf"\b{w}\b", step.sql, re.IGNORECASE) for w in words)
