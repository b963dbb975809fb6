"""A cursor over tokens, which notes what it passes and finds its way on after a fault."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from gates.dialect.outline import Call, Hazard, Outline, Span, SyntaxFault, Use
from gates.dialect.syntax.keywords import CLAUSE_STARTS, RESERVED
from gates.dialect.syntax.lexer import END, NUMBER, OPERATOR_CHARACTERS, QUOTED, STRING, TEMPLATE, Lexer
from gates.profiles import grammar_of

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
STOPS = frozenset({*_CLOSERS.values(), ";", END})
_LIST_ENDS = STOPS | CLAUSE_STARTS
_NOT_WORDS = frozenset(OPERATOR_CHARACTERS + "()[]{},.;:")
# Missteps this few tokens after another are most likely its echo.
_QUIET_TOKENS = 2


class Stuck(Exception):
    """Raised once the fault is noted."""


class Reader:
    def __init__(self, text: str, dialect: str) -> None:
        self.text, self.dialect, self.outline = text, dialect, Outline()
        self.grammar = grammar_of(dialect)
        tokens = Lexer(text, dialect, self.outline).tokens()
        self.words, self.starts, self.ends, self._cut_short = tokens.words, tokens.starts, tokens.ends, tokens.cut_short
        self.at, self.word = 0, self.words[0]
        # Where the expression being read stands: see `Call`.
        self.clause, self.nested = "select", False
        self.inside: Call | None = None
        # How many enclosing slices and maps wait for a colon.
        self.colons = 0
        self._quiet_until = -1
        self._partners: dict[int, int] = {}
        opened: list[int] = []
        for index, word in enumerate(self.words):
            if word in _CLOSERS:
                opened.append(index)
            elif opened and word == _CLOSERS[self.words[opened[-1]]]:
                self._partners[opened.pop()] = index

    def go_to(self, index: int) -> None:
        self.at = min(index, len(self.words) - 1)
        self.word = self.words[self.at]

    def advance(self) -> None:
        if self.word != END:
            self.at += 1
            self.word = self.words[self.at]

    def peek(self, ahead: int = 1) -> str:
        return self.word_at(self.at + ahead)

    def word_at(self, index: int) -> str:
        return self.words[index] if index < len(self.words) else END

    def after_brackets(self, opener: int) -> int:
        return self._partners.get(opener, len(self.words) - 2) + 1

    def sees(self, *words: str) -> bool:
        return self.word == words[0] and tuple(self.words[self.at : self.at + len(words)]) == words

    def take(self, *words: str) -> bool:
        """Pass these words, if they all come next."""
        if self.word != words[0] or (len(words) > 1 and not self.sees(*words)):
            return False
        self.go_to(self.at + len(words))
        return True

    def take_any(self, *words: str) -> bool:
        return self.word in words and self.take(self.word)

    def expect(self, *choices: str) -> None:
        if not self.take_any(*choices):
            self.fail(" or ".join(_described(choice) for choice in choices))

    def written(self, index: int) -> str:
        return self.text[self.starts[index] : self.ends[index]]

    def span(self, first: int) -> Span:
        """From that token to the last one passed."""
        return self.starts[first], self.ends[max(first, self.at - 1)]

    def note(self, construct: str, first: int) -> None:
        self.outline.constructs.append(Use(construct, *self.span(first)))

    def take_noting(self, construct: str, *words: str) -> bool:
        taken = self.take(*words)
        if taken:
            self.note(construct, self.at - len(words))
        return taken

    def note_hazard(self, kind: Hazard, first: int) -> None:
        self.outline.hazards.append(Use(kind, *self.span(first)))

    def complain(self, first: int, message: str, instead: str) -> None:
        """Note a fault that does not stop the reading."""
        self.complain_at(self.span(first), message, instead)

    def complain_at(self, span: Span, message: str, instead: str) -> None:
        self.outline.missteps.append(SyntaxFault(*span, message, instead))

    def fail(self, expected: str, instead: str | None = None) -> NoReturn:
        at_end = self.word == END
        if self.at > self._quiet_until and not (at_end and self._cut_short):
            found = "the statement ends" if at_end else f"found `{self.written(self.at)[:40]}`"
            if (
                instead is None
                and self.word in RESERVED
                and not self.ends_list()
                and expected in ("a name", "an expression")
            ):
                instead = f'Write {expected} here. If {self.word} is meant as a name, quote it: "{self.word}".'
            place = max(0, self.at - at_end)
            self.complain(place, f"Expected {expected}, but {found}.", instead or f"Write {expected} here.")
        self._quiet_until = self.at + _QUIET_TOKENS
        raise Stuck

    def skip(self, stops: frozenset[str] = STOPS) -> None:
        """Pass all up to one of these words, or the end of the enclosing brackets."""
        while self.word not in stops and self.word not in STOPS:
            self.go_to(self.after_brackets(self.at) if self.word in _CLOSERS else self.at + 1)

    def recover(self, stops: frozenset[str]) -> None:
        if self.word in ("order", "group") and not self.ends_list():
            self.advance()
        self.skip(stops)
        self._quiet_until = self.at

    @contextmanager
    def brackets(self, opener: str = "(") -> Iterator[None]:
        """A fault inside goes no further than the closing bracket."""
        first = self.at
        self.expect(opener)
        try:
            yield
            if first not in self._partners and self.word in STOPS and not self._cut_short:
                bracket = self.starts[first], self.ends[first]
                self.complain_at(bracket, "This bracket is never closed.", "Close it, or remove it.")
                self._quiet_until = len(self.words)
            self.expect(_CLOSERS[opener])
        except Stuck:
            if first not in self._partners:
                raise
            self.go_to(self.after_brackets(first))

    def skip_brackets(self) -> None:
        with self.brackets():
            self.skip()

    def comma_list(self, item: Callable[["Reader"], object], trailing: str = "trailing_comma") -> int:
        """Returns how many items there are. A fault in one does not hide those after it."""
        count = 0
        while True:
            count += 1
            try:
                if self.word == ",":
                    self.fail("an item", "Remove the extra comma.")
                item(self)
            except Stuck:
                self.recover(_LIST_ENDS | {","})
            if not self.take(","):
                return count
            if self.ends_list():
                self.note(trailing, self.at - 1)
                return count

    def touches_next(self, ahead: int = 0) -> bool:
        return self.peek(ahead + 1) != END and self.ends[self.at + ahead] == self.starts[self.at + ahead + 1]

    def ends_list(self) -> bool:
        if self.word in ("order", "group"):
            return self.peek() == "by"
        return self.word in _LIST_ENDS and (self.word != "qualify" or self.is_clause_word())

    def is_word(self, ahead: int = 0) -> bool:
        return self.peek(ahead)[0] not in _NOT_WORDS

    def is_name(self, ahead: int = 0) -> bool:
        word = self.peek(ahead)
        return (word[0] not in _NOT_WORDS and word not in RESERVED) or word in (QUOTED, TEMPLATE)

    def is_clause_word(self) -> bool:
        """For a word that is a name in some dialects: whether what follows shows that it opens a clause."""
        return self.peek() not in _LIST_ENDS and self.peek() not in (",", ".", "as", "on", "using")

    def name(self) -> str:
        if not self.is_name():
            self.fail("a name")
        if self.word in self.grammar.reserved:
            self.complain(self.at, f"{self.word.upper()} is a reserved word.", f'Quote it: "{self.word}".')
        return self.label()

    def label(self) -> str:
        """A name where reserved words are allowed too: after AS in a select list, or after a dot."""
        word = self.word
        if word == QUOTED:
            word = self.written(self.at)[1:-1]
        elif word != TEMPLATE and not self.is_word():
            self.fail("a name")
        self.advance()
        return word

    def names(self) -> None:
        with self.brackets():
            self.comma_list(Reader.name)


def _described(word: str) -> str:
    return {STRING: "a string", NUMBER: "a number"}.get(word) or (word.upper() if word.isalpha() else f"`{word}`")
