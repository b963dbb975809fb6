"""An incremental model's SQL on its first build, worked out from what was compiled for a later one.

What is taken out is overwritten with spaces, so that a place in one text is the same place in the other.
"""

from collections.abc import Iterable, Iterator, Sequence

from sqlglot import exp

from gates.project.dbt.artifacts import Node
from gates.project.dbt.macros import Macros
from gates.project.dbt.templates import Branch, Part, Template, bare_sql, template_of
from gates.sql.parse import parse

_Edit = tuple[int, int, str]
_CALL = "is_incremental ( )"


def first_build(node: Node, dialect: str, macros: Macros) -> str | None:
    """None where the compiled SQL is that of the first build already, or the first build cannot be told from it."""
    compiled, own = node.compiled_code or "", node.relation_name
    if node.config.get("materialized") != "incremental" or not own:
        return None
    text, written = compiled, template_of(node.raw_code or "")
    for template in (written, *map(macros.template, sorted(macros.called_by(written.words, node.depends_on.macros)))):
        for start, end, choices in reversed(list(_later_branches(template, text, template is written))):
            edits = (_edited(text, [(start, end, each)]) for each in choices)
            text = next((each for each in edits if parse(each, dialect).tree is not None), text)
    if own in text:
        text = _edited(text, _without_filters(text, own, dialect))
    return None if text == compiled or own in text else text


def shows_later_build(node: Node) -> bool:
    """Whether the compiled SQL has a piece that only an incremental build takes."""
    if node.config.get("materialized") != "incremental":
        return False
    compiled = bare_sql(node.compiled_code or "")
    return any(_is_later(each, _CALL) and each.shows_in(compiled) for each in template_of(node.raw_code or "").branches)


def _edited(text: str, edits: Iterable[_Edit]) -> str:
    limit = len(text)
    for start, end, instead in sorted(set(edits), reverse=True):
        if end <= limit:
            text, limit = text[:start] + instead.ljust(end - start) + text[end:], start
    return text


def _later_branches(template: Template, compiled: str, is_whole: bool) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """Where each is in the compiled SQL, and what may stand there on the first build. A macro is a part of that SQL."""
    parts, position, passed = template.parts, 0, 0
    inside = {at for branch in template.branches for at in range(branch.start, branch.end)}
    names = [part.text.split()[1] for part in parts if part.keyword == "set" and part.text.endswith(f"= {_CALL}")]
    for branch in sorted(template.branches, key=lambda each: each.start):
        if branch.start < passed or not any(_is_later(branch, each) for each in (_CALL, *names)):
            continue
        after_sql = False
        for at in range(passed, branch.start):
            piece = parts[at].text.strip()
            if parts[at].kind == "sql" and at not in inside and (found := compiled.find(piece, position)) >= 0:
                position, after_sql = found + len(piece), after_sql or bool(piece)
            elif parts[at].kind != "statement" and piece:
                after_sql = False
        passed = branch.end
        others = [each for each in template.branches if each.start == branch.end + 1 or each.end == branch.start - 1]
        first = [part for each in others for part in parts[each.start : each.end]]
        rest = parts[max(each.end for each in (branch, *others)) :]
        if span := _span(parts[branch.start : branch.end], compiled, position, after_sql, rest if is_whole else None):
            position = span[1]
            is_known = all(part.kind == "sql" for part in first)
            # Where the other branch needs Jinja, no filter at all stands in for its filter.
            yield (
                *span,
                ("".join(part.text for part in first).strip() + "\n" * bool(first),) if is_known else ("", "true"),
            )


def _is_later(branch: Branch, call: str) -> bool:
    tags = [tag.text for tag in branch.conditions]
    narrowed = tags[-1].startswith(f"if {call} and ") and " or " not in tags[-1]
    return tags[-1] == f"if {call}" or narrowed or tags[-2:] == [f"if not {call}", "else"]


def _span(
    body: Sequence[Part], compiled: str, position: int, after_sql: bool, rest: Sequence[Part] | None
) -> tuple[int, int] | None:
    """A branch that starts or ends with a tag reaches to the SQL beside it, if there is such."""
    body = _output_of(body)
    pieces = [part.text.strip() for part in body if part.kind == "sql"]
    if not pieces or any(part.kind == "statement" for part in body) or (body[0].kind != "sql" and not after_sql):
        return None
    starts = [] if body[0].kind == "sql" else [position]
    for piece in pieces:
        starts.append(compiled.find(piece, position))
        position = starts[-1] + len(piece)
        if starts[-1] < 0:
            return None
    if body[-1].kind == "sql":
        return starts[0], position
    following = [part for part in _output_of(rest or ()) if part.keyword != "endif"]
    if rest is None or (following and following[0].kind != "sql"):
        return None
    if not following:
        return starts[0], len(compiled)
    # The last SQL of all is sought from the end, since a tag's own output may hold a piece as short as `)`.
    piece = following[0].text.strip()
    end = compiled.rfind(piece) if len(following) == 1 else compiled.find(piece, position)
    return (starts[0], end) if end >= position else None


def _output_of(parts: Sequence[Part]) -> list[Part]:
    return [part for part in parts if (part.kind != "sql" or part.text.strip()) and part.keyword not in ("set", "do")]


def _without_filters(text: str, own: str, dialect: str) -> Iterator[_Edit]:
    """Each condition that reads the model's own table, made true."""
    parsed = parse(text, dialect)
    for table in parsed.tree.find_all(exp.Table) if parsed.tree else ():
        if not text.startswith(own, parsed.span(table)[0]):
            continue
        node: exp.Expr = table
        while node.parent and not isinstance(node.parent, exp.Where | exp.Having | exp.Qualify | exp.And):
            node = node.parent
        if node.parent:
            yield *parsed.span(node), "true"
