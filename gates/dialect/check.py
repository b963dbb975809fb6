"""The Dialect gate."""

import hashlib
from functools import lru_cache
from itertools import islice

from gates.dialect.outline import Outline, Use
from gates.dialect.rule import Refusal, Subject
from gates.dialect.rules import RULES, analysable, limits
from gates.dialect.syntax.statements import read_outline
from gates.dialect.warehouses import outline_of_tree
from gates.project.model import Model, Settings
from gates.report.finding import Finding
from gates.sandbox.budget import BudgetSpent, budget
from gates.sql.parse import TOO_COMPLEX, opening, parse

MAX_FINDINGS = 500
# The rules take time in proportion to the text, so only a fault of theirs spends this.
_SECONDS = 20
_FORM_RULES = ("limits", "syntax", "one-query", "no-templates", "plain-comments", "analysable")


def check_dialect(model: Model, settings: Settings) -> tuple[Finding, ...]:
    """In the order of the text. A model with no statement has none: the project lists it as unreadable."""
    statement = model.statement
    if statement is None:
        return ()
    if statement.compiled and statement.file.endswith(".py"):
        message, instead = "This is a Python model, and the gates judge only SQL.", "Write the model in SQL."
        return (statement.finding(*opening(statement.text), "one-query", message, instead, model=model.name),)
    return tuple(
        statement.finding(found.place.start, found.place.end, rule, found.message, found.instead, model=model.name)
        for rule, found in refusals(statement.text, settings.dialect, settings.functions)
    )


def is_well_formed(text: str, dialect: str) -> bool:
    """Whether the text is one query that its tree can be trusted to describe, allowed or not."""
    return parse(text, dialect).tree is not None and not any(rule in _FORM_RULES for rule, _ in refusals(text, dialect))


@lru_cache(maxsize=16_384)
def refusals(text: str, dialect: str, declared: tuple[str, ...] = ()) -> tuple[tuple[str, Refusal], ...]:
    """Each with the name of its rule."""
    parsed = parse(text, dialect)
    subject = Subject(text, dialect, frozenset(declared), parsed, Outline())
    if past_a_limit := tuple((limits.RULE.name, found) for found in limits.check(subject)):
        return past_a_limit
    try:
        with budget(f"dialect {hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()} {dialect}", _SECONDS):
            outline = read_outline(text, dialect) if subject.profile.grammar else outline_of_tree(parsed)
            return _apply_rules(Subject(text, dialect, subject.declared, parsed, outline))
    except BudgetSpent:
        return ((limits.RULE.name, Refusal(Use("", *opening(text)), TOO_COMPLEX, limits.INSTEAD["budget"])),)


def _apply_rules(subject: Subject) -> tuple[tuple[str, Refusal], ...]:
    found: dict[tuple[int, int], tuple[str, Refusal]] = {}
    for rule in RULES:
        # Whether the parser can follow matters only once nothing else is wrong.
        if rule.holds_in(subject.dialect) and not (found and rule is analysable.RULE):
            for refusal in islice(rule.check(subject), MAX_FINDINGS + 1):
                found.setdefault((refusal.place.start, refusal.place.end), (rule.name, refusal))
    ordered = [found[place] for place in sorted(found)]
    if len(ordered) > MAX_FINDINGS:
        message = f"There are more than {MAX_FINDINGS} refusals; those from here on are not listed."
        rest = Refusal(ordered[MAX_FINDINGS][1].place, message, "Mend those above, and check again.")
        ordered[MAX_FINDINGS:] = [(limits.RULE.name, rest)]
    return tuple(ordered)
