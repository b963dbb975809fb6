"""Valid forms that sqlglot cannot read, handed to it as others that name the same tables and columns.

What comes out serves for binding and lineage. It may mean something else, so nothing is proven from it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache

from sqlglot.tokenizer_core import TokenType

from gates.profiles import profile_of
from gates.sql.pivot_statements import as_selects
from gates.sql.tokens import Tokens, end_of, follows_with, made, outermost, split, start_of, word_of

_TYPES = ("box", "cidr", "circle", "line", "lseg", "macaddr", "macaddr8", "path", "polygon")
_NORMAL_FORMS = ("nfc", "nfd", "nfkc", "nfkd")
_OPERATOR_CHARACTERS = "+-*/<>=~!@#%^&|?"


@dataclass
class Plainer:
    tokens: Tokens
    # Names that a dropped clause brings in, by the offset of the CTE's name or of USING's first column.
    names_added: dict[int, Tokens] = field(default_factory=dict)

    def word(self, index: int) -> str:
        return word_of(self.tokens[index]) if 0 <= index < len(self.tokens) else ""

    def is_string(self, index: int) -> bool:
        return index < len(self.tokens) and self.tokens[index].token_type is TokenType.STRING

    def put(self, start: int, end: int, *parts: str | Tokens) -> None:
        self.tokens[start:end] = made(self.tokens[min(start, len(self.tokens) - 1)], *parts)


def plainer(tokens: Tokens, dialect: str) -> Plainer:
    names = profile_of(dialect).rare_forms
    found = Plainer(list(as_selects(tokens) if _PIVOT_STATEMENT in names else tokens))
    forms = _by_word(names)
    # From the right, so that no index moves under those still to come.
    for index in reversed([at for at, token in enumerate(found.tokens) if token.text.lower() in forms]):
        if form := forms.get(found.word(index)):
            form(found, index)
    return found


def _sized_array(sql: Plainer, at: int) -> None:
    """`x::integer array[2]`, whose size means nothing."""
    before = sql.word(start_of(sql.tokens, at - 1) - 2 if sql.word(at - 1) == ")" else at - 2)
    if before in ("::", "as") and (sql.word(at + 1), sql.word(at + 3)) == ("[", "]") and sql.word(at - 1) != "(":
        sql.put(at, at + 4, "[ ]")


def _national(sql: Plainer, at: int) -> None:
    if sql.word(at + 1).startswith("char"):
        sql.put(at, at + 1)


def _varying(sql: Plainer, at: int) -> None:
    if sql.word(at + 1) == "varying":
        sql.put(at, at + 2, "varbit" if sql.word(at) == "bit" else "varchar")


def _plain_call(sql: Plainer, at: int) -> None:
    """sqlglot knows these names from other engines, with other arguments."""
    if sql.word(at + 1) == "(":
        count = len(split(sql.tokens[at + 2 : end_of(sql.tokens, at + 2)]))
        if (sql.word(at), count) in (("convert", 3), ("json_object", 1)):
            sql.put(at, at + 1, f"{sql.word(at)}_call")


def _sorted_values(sql: Plainer, at: int) -> None:
    if sql.word(at - 1) == "(" and sql.word(at + 1) == "(":
        outer = (index for index in outermost(sql.tokens, at) if sql.word(index) not in ("values", "(", ")", ","))
        if (end := next(outer, None)) and sql.word(end) in ("order by", "limit", "offset", "fetch"):
            sql.put(at, end, "select * from (", sql.tokens[at:end], ") as _values")


def _using(sql: Plainer, at: int) -> None:
    """`order by x using <`, and `join … using (x) as j`."""
    end = at + 1
    while sql.word(end) and not sql.word(end).strip(_OPERATOR_CHARACTERS):
        end += 1
    if end > at + 1:
        sql.put(at, end)
    elif sql.word(end) == "(" and sql.word(after := end_of(sql.tokens, end + 1) + 1) == "as":
        sql.names_added[sql.tokens[end + 1].start] = sql.tokens[after + 1 : after + 2]
        sql.put(after, after + 2)


def _search_or_cycle(sql: Plainer, at: int) -> None:
    """Leaves its names with the CTE before it."""
    if sql.word(at - 1) != ")" and sql.word(at - 2) != "set":
        return
    words = {sql.word(index): index for index in reversed(list(outermost(sql.tokens, at)))}
    last = words.get("set" if sql.word(at) == "search" else "using")
    if last is None or "set" not in words:
        return
    first = at - 1
    if sql.word(at) == "cycle" and sql.word(at - 2) == "set":  # after a SEARCH
        first = next((index for index in range(at, 0, -1) if sql.word(index) == "search"), at) - 1
    if sql.word(first) != ")":
        return
    name = start_of(sql.tokens, first) - 1
    while sql.word(name) in ("not", "materialized"):
        name -= 1
    if sql.word(name) != "as":
        return
    name = start_of(sql.tokens, name - 1) - 1 if sql.word(name - 1) == ")" else name - 1
    added = [sql.tokens[index + 1] for index in sorted({words["set"], last}) if index + 1 < len(sql.tokens)]
    sql.names_added[sql.tokens[name].start] = added + sql.names_added.get(sql.tokens[name].start, [])
    sql.put(at, last + 2)


def _only(sql: Plainer, at: int) -> None:
    if sql.word(at + 1) == "(" and sql.word(at - 1) in ("from", "join", ",", "table"):
        end = end_of(sql.tokens, at + 2)
        sql.put(at + 1, end + 1, sql.tokens[at + 2 : end])


def _normalized(sql: Plainer, at: int) -> None:
    first = at - (sql.word(at - 1) in _NORMAL_FORMS)
    if "is" in (sql.word(first - 1), sql.word(first - 1 - (sql.word(first - 1) == "not"))):
        sql.put(first, at + 1, "true")


def _collation_for(sql: Plainer, at: int) -> None:
    if sql.word(at + 1) == "for" and sql.word(at + 2) == "(":
        sql.put(at, at + 2, "pg_collation_for")


def _typed_string(sql: Plainer, at: int) -> None:
    if sql.is_string(at + 1):
        sql.put(at, at + 2, "cast (", [sql.tokens[at + 1]], "as", [sql.tokens[at]], ")")


def _subnet(sql: Plainer, at: int) -> None:
    """`<<=` and `>>=`."""
    following = sql.word(at + 1)
    if following == f"{sql.word(at)}=" and sql.tokens[at].end + 1 == sql.tokens[at + 1].start:
        sql.put(at, at + 1)


def _substring(sql: Plainer, at: int) -> None:
    """`substring(x similar 'pattern' escape '#')`."""
    inside = outermost(sql.tokens, at + 2) if sql.word(at + 1) == "(" else ()
    marks = [index for index in inside if sql.word(index) in ("similar", "escape")]
    for index in marks if marks and sql.word(marks[0]) == "similar" and sql.word(marks[0] + 1) != "to" else ():
        sql.put(index, index + 1, ",")


def _overlay(sql: Plainer, at: int) -> None:
    inside = outermost(sql.tokens, at + 2) if sql.word(at + 1) == "(" else ()
    commas = [index for index in inside if sql.word(index) == ","]
    for index, word in zip(commas, ("placing", "from", "for"), strict=False):
        sql.put(index, index + 1, word)


def _trim(sql: Plainer, at: int) -> None:
    """`trim(both from x, 'y')`."""
    start = at + 2 + (sql.word(at + 2) in ("both", "leading", "trailing"))
    bare = sql.word(at + 1) == "(" and sql.word(start) == "from"
    if bare and any(sql.word(index) == "," for index in outermost(sql.tokens, start)):
        sql.put(at + 2, start + 1)


def _xml_input(sql: Plainer, at: int) -> None:
    """XMLPARSE, XMLSERIALIZE and XMLEXISTS, as plain calls."""
    if sql.word(at + 1) != "(":
        return
    end = end_of(sql.tokens, at + 2)
    words = {index: sql.word(index) for index in outermost(sql.tokens, at + 2)}
    for index, word in reversed(words.items()):
        if word == "as":
            sql.put(index, end)
        elif word == "passing":
            sql.put(index, index + 1, ",")
        elif word == "by":
            sql.put(index, index + 2)
        elif word == "whitespace":
            sql.put(index - 1, index + 1)
        elif word in ("document", "content") and index == at + 2:
            sql.put(index, index + 1)


def _xml_labels(sql: Plainer, at: int) -> None:
    """The name of an element is no column."""
    if sql.word(at + 1) != "(":
        return
    for index in reversed(list(outermost(sql.tokens, at + 2))):
        if sql.word(index) == "as":
            sql.put(index, index + 2)
    if sql.word(at) in ("xmlelement", "xmlpi") and sql.word(at + 2) == "name":
        sql.put(at, at + 4, "xml_node ( null")


def _comma_after_ctes(sql: Plainer, at: int) -> None:
    if sql.word(at - 1) == "," and sql.word(at - 2) == ")" and follows_with(sql.tokens, at):
        sql.put(at - 1, at)


def _prefixed_string(sql: Plainer, at: int) -> None:
    """`B'101'` and `X'1F'`."""
    if sql.is_string(at + 1) and sql.tokens[at].end + 1 == sql.tokens[at + 1].start:
        sql.put(at, at + 2, "cast (", [sql.tokens[at + 1]], "as text )")


def _list_function(sql: Plainer, at: int) -> None:
    if sql.word(at + 1) == "(" and any(sql.word(index) == "lambda" for index in outermost(sql.tokens, at + 2)):
        sql.put(at, at + 1, f"list_{sql.word(at)}")


def _recurring(sql: Plainer, at: int) -> None:
    """`recurring.c` is all the rows so far of the CTE `c … using key`, and not a table of a schema."""
    for key in (index for index in range(at) if (sql.word(index), sql.word(index + 1)) == ("using", "key")):
        name = start_of(sql.tokens, key - 1) - 1 if sql.word(key - 1) == ")" else key - 1
        body = end_of(sql.tokens, key + 3) + 3
        if (
            sql.word(at + 1) == "."
            and sql.word(at + 2) == sql.word(name) != "'"
            and body <= at < end_of(sql.tokens, body)
        ):
            sql.put(at, at + 2)
            return


def _offset_of_path(sql: Plainer, at: int) -> None:
    """BigQuery's `from o, o.items as i with offset`, which leaves out UNNEST."""
    if sql.word(at - 1) != "with":
        return
    end = at - 1 if sql.word(at - 3) == "." else at - 2 - (sql.word(at - 3) == "as")
    start = end - 1
    while sql.word(start - 1) == ".":
        start -= 2
    if 0 <= start < end - 1:
        sql.put(start, end, "unnest (", sql.tokens[start:end], ")")


_Form = Callable[[Plainer, int], None]
_PIVOT_STATEMENT = "pivot_statement"
# By the name that a profile lists: the words at which to look for the form, and what makes it plainer.
_FORMS: dict[str, tuple[Iterable[str], _Form]] = {
    "sized_array": (["array"], _sized_array),
    "national": (["national"], _national),
    "varying": (["nchar", "bit"], _varying),
    "sorted_values": (["values"], _sorted_values),
    "trim": (["trim"], _trim),
    "comma_after_ctes": (["select", "from"], _comma_after_ctes),
    "prefixed_string": (["b", "x"], _prefixed_string),
    "list_function": (["apply", "reduce"], _list_function),
    "recurring": (["recurring"], _recurring),
    "typed_string": (_TYPES, _typed_string),
    "search_or_cycle": (["search", "cycle"], _search_or_cycle),
    "subnet": (["<", ">"], _subnet),
    "xml_input": (["xmlparse", "xmlserialize", "xmlexists"], _xml_input),
    "xml_labels": (["xmlelement", "xmlpi", "xmlforest", "xmlattributes"], _xml_labels),
    "plain_call": (["convert", "json_object"], _plain_call),
    "using": (["using"], _using),
    "only": (["only"], _only),
    "normalized": (["normalized"], _normalized),
    "collation_for": (["collation"], _collation_for),
    "overlay": (["overlay"], _overlay),
    "substring": (["substring"], _substring),
    "offset_of_path": (["offset"], _offset_of_path),
}


@cache
def _by_word(names: frozenset[str]) -> dict[str, _Form]:
    return {word: _FORMS[name][1] for name in names - {_PIVOT_STATEMENT} for word in _FORMS[name][0]}
