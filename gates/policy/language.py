"""The keys of a policy file. They are those of Parrant's version 1, so that its files load unchanged."""

from __future__ import annotations

import difflib
import re
import warnings
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from gates.policy.counts import Figure
from gates.policy.operators import PRESENCE, Operator, suits
from gates.project.yaml_file import KeyPath, Strict
from gates.report.impact import ChangeKind, Mechanism, Semantic
from gates.report.ruling import Decision

OnUnknown = Literal["fail_closed", "fail_open", "skip"]
PLACEHOLDER = re.compile(r"\{([a-z_]+(?:\.[a-z_]+)?)\}")
PLACEHOLDERS = ("change.model", "change.column", "reach.count", "rule.id")
_VALUES: dict[str, tuple[object, ...]] = {
    "kind": get_args(ChangeKind),
    "semantic": get_args(Semantic),
    "breaking": (True, False),
}


def _listed(value: object) -> object:
    return [] if value is None else [value] if isinstance(value, str | dict) else value


Mechanisms = Annotated[
    tuple[Mechanism, ...], BeforeValidator(_listed, json_schema_input_type=Mechanism | list[Mechanism] | None)
]


class Test(Strict):
    op: Operator
    value: Any = None

    @field_validator("value")
    @classmethod
    def _check_pattern(cls, value: Any, info: ValidationInfo) -> Any:
        if info.data.get("op") != "matches":
            return value
        if not isinstance(value, str):
            raise ValueError("`matches` wants a pattern, as text. Put it in quotes.")
        try:
            with warnings.catch_warnings(action="ignore"):
                re.compile(value)
        except (re.error, OverflowError, RecursionError, ValueError) as error:
            raise ValueError(f"This is not a regular expression: {getattr(error, 'msg', 'it is too large')}.") from None
        return value

    @model_validator(mode="after")
    def _check_value_given(self) -> Test:
        if self.op not in PRESENCE and "value" not in self.model_fields_set:
            raise ValueError(f"`{self.op}` needs a `value` to compare with.")
        return self


class LabelTest(Test):
    key: str = Field(min_length=1)


class ChangeTest(Test):
    field: Literal["kind", "semantic", "breaking", "model", "column"]

    @model_validator(mode="after")
    def _check_value_known(self) -> ChangeTest:
        known = _VALUES.get(self.field)
        if known and self.op in ("eq", "ne", "in", "not_in"):
            listed = self.op in ("in", "not_in") and isinstance(self.value, list)
            for value in self.value if listed else [self.value]:
                if value not in known:
                    spelled = [str(each).lower() for each in known]
                    near = difflib.get_close_matches(str(value).lower()[:100], spelled, n=1, cutoff=0)[0]
                    shown = "a list" if isinstance(value, list) else f"`{str(value)[:100]}`"
                    raise ValueError(f"A change's `{self.field}` is never {shown}. The nearest value is `{near}`.")
        return self


class DataComparison(Strict):
    field: Figure
    op: Literal["eq", "ne", "gt", "ge", "lt", "le"]
    value: float

    @field_validator("value", mode="before")
    @classmethod
    def _check_number(cls, value: object) -> object:
        if not suits("lt", value):
            raise ValueError("`data` compares with a number, with no quotes. Write a tenth as 0.1.")
        return value


class Reach(Strict):
    kind: Literal["model", "column", "exposure"]
    where: Predicate | None = None
    mechanism: Mechanisms = ()
    min_count: int = Field(default=1, ge=1)


class Structural(Strict):
    fact: Literal["provable_test_break", "touches_exposure", "reaches_anything"]


class Predicate(Strict):
    all_: tuple[Predicate, ...] | None = Field(default=None, alias="all")
    any_: tuple[Predicate, ...] | None = Field(default=None, alias="any")
    not_: Predicate | None = Field(default=None, alias="not")
    change: ChangeTest | None = None
    meta: LabelTest | None = None
    inferred_meta: LabelTest | None = None
    config: LabelTest | None = None
    reach: Reach | None = None
    structural: Structural | None = None
    data: DataComparison | None = None

    @model_validator(mode="after")
    def _check_one_key(self) -> Predicate:
        given = [f"`{name.rstrip('_')}`" for name, value in self if value is not None]
        if not given:
            keys = ", ".join(name.rstrip("_") for name in type(self).model_fields)
            raise ValueError(f"A predicate needs one of these keys: {keys}.")
        if len(given) > 1:
            raise ValueError(f"A predicate has one key, and this has {' and '.join(given)}. List them under `all`.")
        return self

    def walk(self, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Predicate]]:
        """Itself and every predicate in it, each with its place in the file."""
        yield path, self
        for key, listed in (("all", self.all_), ("any", self.any_)):
            for index, each in enumerate(listed or ()):
                yield from each.walk((*path, key, index))
        if self.not_:
            yield from self.not_.walk((*path, "not"))
        if self.reach and self.reach.where:
            yield from self.reach.where.walk((*path, "reach", "where"))


class Action(Strict):
    type: Literal["block", "warn", "add-to-build-set", "add-to-test-set", "notify"]
    include: Literal["reached", "subject", "both"] = "reached"
    mechanism: Mechanisms = ()
    channel: str | None = None
    target: str | None = None
    message: str | None = None


class Rule(Strict):
    id: str = Field(min_length=1)
    description: str | None = None
    scope: Literal["change", "aggregate"] = "change"
    predicate: Predicate
    action: tuple[Action, ...]
    on_missing_meta: OnUnknown | None = None
    on_error: OnUnknown | None = None

    @field_validator("action", mode="before", json_schema_input_type=Action | list[Action])
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, dict) else value

    @property
    def decision(self) -> Decision:
        types = {action.type for action in self.action}
        return "block" if "block" in types else "warn" if "warn" in types else "allow"

    @property
    def reads_data(self) -> bool:
        return any(each.data for _, each in self.predicate.walk())


class Defaults(Strict):
    on_missing_meta: OnUnknown = "fail_closed"
    on_error: OnUnknown = "fail_closed"
    on_meaning_changed: Decision | None = None
    on_indeterminate: Decision | None = None
    on_unchecked: Decision = "warn"


class Policy(Strict):
    """`policy.yml`."""

    version: Literal[1]
    defaults: Defaults = Field(default_factory=Defaults)
    rules: tuple[Rule, ...] = ()
