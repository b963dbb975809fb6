"""Words that sqlglot takes for keywords, where DuckDB and PostgreSQL take them for names."""

from sqlglot.tokenizer_core import Token, TokenType

# None of these has a meaning inside a query on either engine.
_PLAIN = frozenset(
    {"alter", "drop", "force", "grant", "insert", "install", "lock", "partitioned_by", "regexp", "revoke", "rlike"}
    | {"rollback", "straight_join", "uncache", "xor"}
)
_SUSPECTS = _PLAIN | {"interval", "map", "select", "not"}
_QUOTED = (TokenType.STRING, TokenType.IDENTIFIER, TokenType.BYTE_STRING, TokenType.HEREDOC_STRING)
_BEFORE_A_TYPE = (TokenType.ALIAS, TokenType.DCOLON, TokenType.VAR, TokenType.IDENTIFIER)


def retag_names(tokens: list[Token]) -> None:
    for index in range(1, len(tokens)):
        token = tokens[index]
        word = token.text.lower()
        if word not in _SUSPECTS or token.end - token.start + 1 != len(word):  # the latter for strings and the like
            continue
        before = tokens[index - 1].token_type
        after = tokens[index + 1].token_type if index + 1 < len(tokens) else None
        if word == "map":
            # It is known by its text, whatever its tag, unless it is quoted.
            if after not in (TokenType.L_PAREN, TokenType.L_BRACE) and token.text == word:
                token.token_type = TokenType.IDENTIFIER
        elif _is_name(word, before, after):
            token.token_type = TokenType.VAR


def _is_name(word: str, before: TokenType, after: TokenType | None) -> bool:
    if word == "interval":
        return before not in _BEFORE_A_TYPE and after not in (*_QUOTED, TokenType.NUMBER, TokenType.L_PAREN)
    if word in ("select", "not"):
        return before is TokenType.DOT or (before is TokenType.ALIAS and after in (TokenType.COMMA, TokenType.FROM))
    return after is not TokenType.L_PAREN
