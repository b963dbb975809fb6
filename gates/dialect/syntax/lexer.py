"""Text to tokens, by the rules that DuckDB and PostgreSQL share."""

import re
from dataclasses import dataclass, field

from gates.dialect.outline import Outline, SyntaxFault, Use
from gates.profiles import grammar_of

# A token is a word in lower case, a symbol as written, or one of these.
QUOTED, STRING, NUMBER, PARAMETER, TEMPLATE, END = (f"<{kind}>" for kind in ("name", "'", "1", "$", "{", "end"))
OPERATOR_CHARACTERS = "+-*/<>=~!@#%^&|?"

# Spaces, quotes and dashes that come in by pasting from a document. The engines read them differently.
_PASTED = "\x80-\xa0\xad\u1680\u2000-\u202f\u205f-\u2064\u3000\ufeff"
_NOT_LETTER = rf"\x00-\x23\x25-\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\x7f{_PASTED}"
_LETTER, _LETTER_OR_DIGIT = rf"[^{_NOT_LETTER}0-9$]", rf"[^{_NOT_LETTER}]"
# A string goes on in the next one if only a line break stands between them.
_GOES_ON = r"[ \t\f]*+(?:--[^\r\n]*+)?[\r\n](?:[ \t\r\n\f]|--[^\r\n]*+)*+"
_PLAIN, _ESCAPED = r"'(?:[^']++|'')*+'", r"'(?:[^'\\]++|''|\\.)*+'"
_TOKEN = re.compile(
    rf"""(?:[ \t\r\n\f]++|--[^\r\n]*+)*+(?:
      (?P<string>[eE]{_ESCAPED}(?:{_GOES_ON}{_ESCAPED})*+|(?:[nNbBxXrR]|[uU]&)?{_PLAIN}(?:{_GOES_ON}{_PLAIN})*+)
    | (?P<word>{_LETTER}{_LETTER_OR_DIGIT}*+)
    | (?P<number>(?:[0-9]++(?:_[0-9]++)*+(?:\.[0-9_]*+)?|\.[0-9][0-9_]*+)(?:[eE][-+]?[0-9]++)?)
      (?P<junk>{_LETTER}{_LETTER_OR_DIGIT}*+)?
    | (?P<template>\{{[{{%\#]|\$\{{)
    | (?P<symbol>::|:=|[(),.;:\[\]{{}}])
    | (?P<quoted>"(?:[^"]++|"")*+"|`[^`]*+`)
    | (?P<comment>/\*)
    | (?P<dollars>\$(?:{_LETTER}[^{_NOT_LETTER}$]*+)?\$)
    | (?P<parameter>\${_LETTER_OR_DIGIT}++|@@?{_LETTER}{_LETTER_OR_DIGIT}*+|%\(\w++\)s)
    | (?P<operator>(?:(?!--|/\*)[{re.escape(OPERATOR_CHARACTERS)}]){{1,64}})
    | (?P<other>.)
    )?""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_UNSENDABLE = re.compile("[\x00\ud800-\udfff]")
_TEMPLATE_ENDS = {"{{": "}}", "{%": "%}", "{#": "#}", "${": "}"}
_STRING_PREFIXES = {"r": "raw_string", "u": "unicode_string"}


@dataclass
class Tokens:
    """Parallel lists, closed by END."""

    words: list[str] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    # A quote or comment runs to the end, so whatever the grammar misses there is no news.
    cut_short: bool = False

    def add(self, word: str, start: int, end: int) -> int:
        self.words.append(word)
        self.starts.append(start)
        self.ends.append(end)
        return end


class Lexer:
    def __init__(self, text: str, dialect: str, outline: Outline) -> None:
        self._text, self._grammar, self._outline, self._tokens = text, grammar_of(dialect), outline, Tokens()

    def tokens(self) -> Tokens:
        text, tokens, position = self._text, self._tokens, 0
        if unsendable := _UNSENDABLE.search(text):
            self._stray(unsendable.start())
        while (match := _TOKEN.match(text, position)) and (kind := match.lastgroup):
            start, end = match.span(kind)
            if kind == "word":
                self._outline.word_starts.append(start)
                # Only ASCII letters fold, or the Kelvin sign would spell a keyword.
                word = match[kind]
                position = tokens.add(word.lower() if word.isascii() else word, start, end)
            elif kind == "symbol":
                position = tokens.add(match[kind], start, end)
            else:
                position = self._rare(kind, match)
        last = tokens.ends[-1] if tokens.ends else 0
        tokens.add(END, last, last)
        return tokens

    def _rare(self, kind: str, match: re.Match[str]) -> int:
        written, (start, end) = match[kind], match.span(kind)
        match kind:
            case "number" | "junk":
                start = match.start("number")
                if kind == "junk" or "_" in written:
                    self._note("number_with_letters" if kind == "junk" else "number_with_underscores", start, end)
                return self._tokens.add(NUMBER, start, end)
            case "string":
                if construct := _STRING_PREFIXES.get(written[0].lower()):
                    self._note(construct, start, end)
                return self._tokens.add(STRING, start, end)
            case "quoted":
                if written[0] == "`":
                    self._note("backticks", start, end)
                if len(written) == 2:
                    self._syntax_fault(start, end, "A name cannot be empty.", "Write '' for an empty string.")
                return self._tokens.add(QUOTED, start, end)
            case "operator":
                return self._operator(written, start)
            case "parameter":
                return self._tokens.add(PARAMETER, start, end)
            case "dollars":
                close = self._text.find(written, end)
                return self._tokens.add(STRING, start, close + len(written)) if close >= 0 else self._open(start, end)
            case "comment":
                return self._comment(start, end)
            case "template":
                return self._template(written, start, end)
        if written in "'\"`":
            return self._open(start, end)
        self._stray(start)
        return end

    def _operator(self, symbol: str, start: int) -> int:
        if self._is_foreign_comment(symbol, start):
            line = _REST_OF_LINE.match(self._text, start)
            end = line.end() if line else len(self._text)
            self._note("foreign_comment", start, end)
            return end
        if len(symbol) > 1 and symbol[-1] in "?@" and symbol not in ("@?", "<@", "^@", "@@"):
            symbol = symbol[:-1]  # `id=?`
        elif not any(character in "~!@#%^&|?" for character in symbol):
            symbol = symbol[0] + symbol[1:].rstrip("+-")  # `a<-1` is `a < -1`, but `a%-1` has the operator `%-`
        return self._tokens.add(symbol, start, start + len(symbol))

    def _is_foreign_comment(self, symbol: str, start: int) -> bool:
        """MySQL's `#` and Snowflake's `//`, except where the dialect has such an operator and it could be one."""
        if not symbol.strip("#") and not self._text[start + 1 : start + 2].isdigit():
            could_be = self._grammar.hash_operator
        elif symbol.startswith("//"):
            could_be = self._grammar.double_slash_operator or not any(map(self._gap_before(start).count, "\r\n"))
        else:
            return False
        return not could_be or not self._tokens.words or self._tokens.words[-1] in (",", "select")

    def _gap_before(self, start: int) -> str:
        return self._text[self._tokens.ends[-1] if self._tokens.ends else 0 : start]

    def _comment(self, start: int, end: int) -> int:
        depth = 0
        for mark in _COMMENT_MARK.finditer(self._text, start):
            depth += 1 if mark[0] == "/*" else -1
            if not depth:
                return mark.end()
        return self._open(start, end)

    def _template(self, opener: str, start: int, end: int) -> int:
        close = self._text.find(_TEMPLATE_ENDS[opener], end)
        if close < 0:
            return self._open(start, end)
        end = close + len(_TEMPLATE_ENDS[opener])
        self._outline.hazards.append(Use("template", start, end))
        # What stands for a name or a value is read as one. Directives, and settings above the query, are skipped.
        return self._tokens.add(TEMPLATE, start, end) if opener in ("{{", "${") and self._tokens.words else end

    def _open(self, start: int, end: int) -> int:
        opener = self._text[start:end]
        instead = (
            "Close it; comments nest." if opener == "/*" else "Close it. Inside a string, write a quote twice: ''."
        )
        self._syntax_fault(start, end, f"This {opener} is never closed.", instead)
        self._tokens.cut_short = True
        return len(self._text)

    def _stray(self, start: int) -> None:
        message = f"The character U+{ord(self._text[start]):04X} has no place here."
        self._syntax_fault(
            start, start + 1, message, "Remove it, or type the plain space, quote or dash that it looks like."
        )

    def _note(self, construct: str, start: int, end: int) -> None:
        self._outline.constructs.append(Use(construct, start, end))

    def _syntax_fault(self, start: int, end: int, message: str, instead: str) -> None:
        self._outline.missteps.append(SyntaxFault(start, end, message, instead))
