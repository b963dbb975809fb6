from collections.abc import Iterator

from gates.dialect.rule import COMPARED_DIALECTS, Refusal, Rule, Subject


def check(subject: Subject) -> Iterator[Refusal]:
    for use in subject.outline.hazard("unordered_limit"):
        instead = "Put ORDER BY before it, on columns that tell all rows apart."
        yield Refusal(use, "With no ORDER BY, each engine may keep other rows.", instead)


RULE = Rule(
    name="ordered-limit",
    summary="LIMIT, OFFSET and FETCH need an ORDER BY on the same query, unless that query is the one in EXISTS.",
    bad="select i from t limit 10",
    good="select i from t order by i limit 10",
    check=check,
    dialects=COMPARED_DIALECTS,
)
