"""The outline of a statement in a dialect that has no grammar here, from sqlglot's tree and tokens."""

from itertools import pairwise

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from gates.dialect.outline import Call, Hazard, Outline, SyntaxFault, TableUse, Use
from gates.dialect.syntax.keywords import WRITES
from gates.profiles import profile_of
from gates.sql.parse import Parsed

_HAZARDS: dict[type[exp.Expr], Hazard] = {
    **dict.fromkeys((exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Create, exp.Drop, exp.Command), "write"),
    **dict.fromkeys((exp.Placeholder, exp.Parameter, exp.SessionParameter), "parameter"),
    exp.Into: "into",
    exp.Lock: "lock",
}
_NAMES = (TokenType.VAR, TokenType.IDENTIFIER)


def outline_of_tree(parsed: Parsed) -> Outline:
    outline = Outline()
    _read_tokens(parsed, outline)
    for fault in parsed.faults:
        if fault.kind in ("syntax", "not_a_query") and not outline.hazards:
            instead = f"Write one query in {parsed.dialect}'s SQL. If this is one, write this part another way."
            outline.missteps.append(SyntaxFault(fault.start, fault.end, fault.message, instead))
    for node in parsed.first.walk() if isinstance(parsed.first, exp.Query) else ():
        if isinstance(node, exp.Table):
            _read_table(parsed, node, outline)
        elif (hazard := _HAZARDS.get(type(node))) and not _is_column_position(parsed, node):
            outline.hazards.append(Use(hazard, *_span(parsed, node)))
    return outline


def _read_tokens(parsed: Parsed, outline: Outline) -> None:
    tokens = parsed.tokens
    if tokens and not isinstance(parsed.first, exp.Query):
        is_write = tokens[0].text.lower() in WRITES or isinstance(parsed.first, exp.DML)
        if is_write:
            outline.hazards.append(Use("write", tokens[0].start, tokens[-1].end + 1))
    previous = None
    for token, following in pairwise(tokens):
        kind = token.token_type
        if kind is TokenType.BLOCK_START or (kind is TokenType.L_BRACE and parsed.text.startswith("{{", token.start)):
            close = parsed.text.find("%}" if kind is TokenType.BLOCK_START else "}}", token.start)
            outline.hazards.append(Use("template", token.start, max(close + 2, token.end + 1)))
        elif kind in _NAMES and following.token_type is TokenType.L_PAREN:
            clause = "table" if previous in (TokenType.FROM, TokenType.JOIN) else "select"
            outline.calls.append(Call(token.text.lower(), token.start, token.end + 1, clause=clause))
        previous = kind


def _read_table(parsed: Parsed, table: exp.Table, outline: Outline) -> None:
    parts = table.parts
    if parts and all(isinstance(part, exp.Identifier) for part in parts):
        start, end = parsed.span(parts[0])[0], parsed.span(parts[-1])[1]
        # BigQuery's `a.b.c` in one pair of backticks is split up without positions, so the span may be the table's.
        names = tuple(name for part in parts for name in part.name.lower().split("."))
        is_path = any("/" in name for name in names) or parsed.text[start] == "'"
        if is_path:
            outline.hazards.append(Use("file", start, end))
        else:
            outline.tables.append(TableUse(names, start, end))
    elif isinstance(table.this, exp.Literal) or (isinstance(table.this, exp.Var) and table.name.startswith("@")):
        outline.hazards.append(Use("file", *parsed.span(table)))


def _is_column_position(parsed: Parsed, node: exp.Expr) -> bool:
    is_numbered = isinstance(node, exp.Parameter) and node.name.isdigit()
    return is_numbered and profile_of(parsed.dialect).scoping.dollar_positions


def _span(parsed: Parsed, node: exp.Expr) -> tuple[int, int]:
    if isinstance(node, exp.Lock):
        for token, following in pairwise(parsed.tokens):
            if token.token_type is TokenType.FOR and following.text.lower() in ("update", "share", "no", "key"):
                return token.start, following.end + 1
    return parsed.span(node)
