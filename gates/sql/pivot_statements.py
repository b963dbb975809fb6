"""DuckDB's PIVOT and UNPIVOT statements, handed to the parser as the `SELECT * FROM … PIVOT (…)` that they stand for.

sqlglot reads only their simplest forms. The author's tokens keep their places, and engines get the author's text.
"""

from sqlglot.tokenizer_core import Token, TokenType

from gates.sql.tokens import Tokens, end_of, follows_with, made, outermost, split, word_of

_IS_UNPIVOT = {"pivot": False, "pivot_wider": False, "unpivot": True, "pivot_longer": True}
_BEFORE_A_QUERY = frozenset(
    {TokenType.L_PAREN, TokenType.UNION, TokenType.EXCEPT, TokenType.INTERSECT, TokenType.ALL, TokenType.DISTINCT}
)
_AFTER = frozenset(
    {TokenType.ORDER_BY, TokenType.LIMIT, TokenType.OFFSET, TokenType.FETCH}
    | {TokenType.UNION, TokenType.EXCEPT, TokenType.INTERSECT}
)
_CLAUSES = (TokenType.ON, TokenType.USING, TokenType.GROUP_BY, TokenType.INTO)
_UNCONDITIONAL = ("cross", "natural", "positional")


def as_selects(tokens: Tokens) -> Tokens:
    # From the right, so that an inner statement is done before the one around it.
    for index in reversed([at for at, token in enumerate(tokens) if word_of(token) in _IS_UNPIVOT]):
        if _starts_statement(tokens, index):
            end = next((at for at in outermost(tokens, index) if tokens[at].token_type in _AFTER), None)
            end = end_of(tokens, index) if end is None else end
            tokens = [*tokens[:index], *_select(tokens[index], tokens[index + 1 : end]), *tokens[end:]]
    return tokens


def _starts_statement(tokens: Tokens, index: int) -> bool:
    before = [word_of(each) for each in tokens[max(index - 2, 0) : index]]
    if index == 0 or tokens[index - 1].token_type in _BEFORE_A_QUERY or before == ["by", "name"]:
        return True
    # After the last CTE, or else the clause that follows a subquery in FROM.
    return tokens[index - 1].token_type is TokenType.R_PAREN and follows_with(tokens, index)


def _select(keyword: Token, body: Tokens) -> Tokens:
    table, clauses, joined = _clauses(body)
    if joined:
        table = made(keyword, "(", table, ")")
    keys = split(clauses.get(TokenType.ON, []))
    if _IS_UNPIVOT[keyword.text.lower()]:
        into = clauses.get(TokenType.INTO) or made(keyword, "name name value value")
        values = into[3:] if len(split(into[3:])) == 1 else made(keyword, "(", into[3:], ")")
        listed = [token for key in keys for token in made(keyword, ",", key)][1:]
        return made(keyword, "select * from", table, "unpivot (", values, "for", into[1:2], "in (", listed, ") )")
    items = split(clauses.get(TokenType.USING) or made(keyword, "count ( * )"))
    calls = [token for item in items for token in made(keyword, ",", _call(keyword, item))][1:]
    listed = [token for key in keys or [made(keyword, "null")] for token in _key(keyword, key)]
    group = made(keyword, "group by", clauses[TokenType.GROUP_BY]) if TokenType.GROUP_BY in clauses else []
    return made(keyword, "select * from", table, "pivot (", calls, "for", listed, group, ")")


def _call(keyword: Token, item: Tokens) -> Tokens:
    """The parser wants one call, and DuckDB takes any expression around an aggregate."""
    outer = [item[at].token_type for at in outermost(item)]
    end = len(item) - 2 * (outer[-2:-1] == [TokenType.ALIAS])
    is_call = outer[1:3] == [TokenType.L_PAREN, TokenType.R_PAREN] and len(outer) - (len(item) - end) <= 4
    return item if is_call else made(keyword, "coalesce (", item[:end], ")", item[end:])


def _key(keyword: Token, key: Tokens) -> Tokens:
    """With no list of values, the data decides which columns there are. After an operator, IN is one too."""
    at = next((at for at in outermost(key) if key[at].token_type is TokenType.IN), len(key))
    if at == len(key) or (at > 1 and key[0].token_type is not TokenType.L_PAREN):
        return made(keyword, "(", key, ") in ( any )")
    return made(keyword, "(", key[:at], ")", key[at:])


def _clauses(body: Tokens) -> tuple[Tokens, dict[TokenType, Tokens], bool]:
    """What it reads, its clauses without their keywords, and whether the first has a join."""
    marks: list[int] = []
    joined, conditions, unconditional = False, 0, False
    for at in outermost(body):
        kind = body[at].token_type
        if word_of(body[at]) in _UNCONDITIONAL:
            unconditional = True
        elif kind is TokenType.JOIN:
            joined, conditions, unconditional = True, conditions + (not unconditional), False
        elif conditions and kind in (TokenType.ON, TokenType.USING):
            conditions -= 1
        elif kind in _CLAUSES:
            marks.append(at)
    ends = [*marks, len(body)]
    clauses = {body[at].token_type: body[at + 1 : end] for at, end in zip(marks, ends[1:], strict=True)}
    return body[: ends[0]], clauses, joined
