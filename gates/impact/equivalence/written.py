"""Any construct as the term of its own tokens, with the terms of its operands in their places."""

from collections.abc import Callable, Hashable, Sequence

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from gates.impact.equivalence import synonyms
from gates.impact.equivalence.constants import literal_number
from gates.impact.equivalence.functions import FunctionKind, ignores_order
from gates.impact.equivalence.query_use import QueryUse, has_only
from gates.impact.equivalence.spelling import Run, has_cased_names
from gates.impact.equivalence.synonyms import Word
from gates.impact.equivalence.terms import NotUnderstood, Term
from gates.profiles.functions import has_note
from gates.profiles.words import is_date_part
from gates.sql.binder import bound
from gates.sql.shown_names import NAMING_CALLS

# What may stand between a function and its OVER.
_AROUND_A_CALL = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
# Each stands for columns that no node names.
_MANY_COLUMNS = (exp.Star, exp.Columns, exp.PositionalColumn)


class Written:
    def __init__(self, scope: QueryUse, translate: Callable[[exp.Expr], Term]) -> None:
        self._scope, self._translate = scope, translate
        self._side, self._logic, self._spelling = scope.side, scope.side.logic, scope.side.spelling
        self._terms = self._logic.terms

    def term(self, node: exp.Expr) -> Term:
        call = called(node)
        kind = self._side.function_kind(call)
        if kind is FunctionKind.AGGREGATE or (call is not node and not isinstance(node, exp.Dot)):
            return self._aggregate(node, call)
        term = self.plain(node)
        if kind is FunctionKind.SCALAR:
            return term
        term = self._anew(node, term)
        if kind is not FunctionKind.VOLATILE:
            self._scope.reshaping.append(term)
        return term

    def plain(self, node: exp.Expr) -> Term:
        """With no regard to the rows that it ranges over."""
        if isinstance(node, _AROUND_A_CALL):
            return self._terms.make(node.key, self.plain(node.this), self._modifier(node.expression))
        operands, others = self._spelling.operands(node)
        words = self._words(node, operands, others)
        # DuckDB's `alias` gives the text of any expression.
        if words is None or str(words[0]).upper() == "ALIAS":
            return self._terms.unknown()
        if isinstance(node, exp.AggFunc) and words[1:3] == ("(", "ALL"):
            words = (*words[:2], *words[3:])
        if not self._literal and (known := self._synonym(node, words)):
            return known
        # Should the place of a node be misjudged, what the tree has of it still counts.
        outline = tuple(map(_outline, (node, *others)))
        named = operands if self._names_its_fields(node, words) else ()
        names = tuple((operand.name, self._side.spellings(operand.unnest().name)) for _, operand in named)
        kind = "strict call" if _is_strict(words) and not self._literal else "written"
        return self._terms.make(kind, words, outline, names)

    def table_function(self, node: exp.Expr) -> Term:
        """UNNEST and the like in FROM, without the alias."""
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            raise NotUnderstood("it reads an array as a table")
        alias = node.args.get("alias")
        flags, parts = _outline(node), [part for part in node.iter_expressions() if part is not alias]
        if any(isinstance(part, exp.Join | exp.Pivot) for part in parts) or (alias and alias.find(exp.ColumnDef)):
            raise NotUnderstood("a function in FROM has a clause that is not analysed")
        terms = []
        for part in parts:
            if isinstance(part, exp.Identifier):
                terms.append(self._terms.make("name", part.arg_key, part.name))
            elif isinstance(node, exp.Unnest):
                terms.append(self._translate(part))
            elif isinstance(part, exp.Unnest):
                terms.append(self.table_function(part))
            else:
                term = self.plain(part)
                terms.append(
                    term if self._side.function_kind(part) is FunctionKind.SET_RETURNING else self._anew(part, term)
                )
        return self._terms.make("table function", flags, *terms)

    def constant(self, index: int) -> Term | None:
        kind, written = self._spelling.tokens[index].token_type, self._spelling.exact[index]
        if kind is TokenType.NUMBER:
            return literal_number(self._terms, written)
        if kind is TokenType.STRING:
            return self._terms.make("string", written)
        logic = self._logic
        return {TokenType.NULL: logic.null, TokenType.TRUE: logic.true, TokenType.FALSE: logic.false}.get(kind)

    @property
    def _literal(self) -> bool:
        return self._scope.literal or self._side.literal

    def _modifier(self, clause: exp.Expr | None) -> Hashable:
        if isinstance(clause, exp.Where):
            return self._logic.where_true(self._translate(clause.this))
        if isinstance(clause, exp.Order):
            return tuple(map(self._translate, clause.expressions))
        return clause and self._terms.unknown()

    def _synonym(self, node: exp.Expr, words: Sequence[Word]) -> Term | None:
        match words:
            case ("COUNT", "(", "*" | Term(kind="number" | "string"), ")"):
                return self._terms.make("count rows")
        if type(node) is exp.Cast and has_only(node, {"this", "to"}):
            return synonyms.cast(self._logic, words, self._side.has_padded_text)
        if isinstance(node, exp.Interval):
            return synonyms.interval(self._logic, words)
        return synonyms.call(self._logic, words) if self._side.function_kind(node) is FunctionKind.SCALAR else None

    def _aggregate(self, node: exp.Expr, call: exp.Expr) -> Term:
        scope = self._scope
        referents = [self._side.bound.referent(column) for column in node.find_all(exp.Column)]
        owners = {each.source for each in referents if isinstance(each, bound.Field)}
        # An aggregate of outer columns alone belongs to the outer query.
        may_be_outer = owners or (referents and scope.frame.depth)
        if scope.groups is None or (may_be_outer and owners.isdisjoint(scope.query.sources)):
            raise NotUnderstood("it is not certain which rows an aggregate ranges over")
        nullable, scope.keys_may_be_null = scope.keys_may_be_null, False
        reshaping = len(scope.reshaping)
        term = self.plain(node)
        scope.keys_may_be_null = nullable
        # No engine lets an aggregate's argument give a set.
        del scope.reshaping[reshaping:]
        if self._side.function_kind(call) is not FunctionKind.AGGREGATE:
            term = self._anew(node, term)
        order = () if ignores_order(self._spelling.call_name(call)) else scope.ties()
        return self._terms.make("aggregate", term, scope.groups.items, order)

    def _anew(self, node: exp.Expr, term: Term) -> Term:
        """Two calls are two values. So are one call before a join and after it, or in a CTE and out of it."""
        sites = self._side.call_sites.setdefault(term, [])
        if id(node) not in sites:
            sites.append(id(node))
        cte = node.find_ancestor(exp.CTE)
        rows = self._scope.rows
        place = (rows.term(self._terms), rows.labels, cte and ("cte", cte.args.get("materialized")))
        return self._terms.unstable("call", term, sites.index(id(node)), place)

    def _words(
        self, node: exp.Expr, operands: list[tuple[Run, exp.Expr]], others: list[exp.Expr]
    ) -> tuple[Word, ...] | None:
        """None where the tokens and the tree do not fit together, or a column may have gone unseen."""
        spelling = self._spelling
        index, end = first, _ = spelling.run(node)
        cased = has_cased_names([node, *others])
        words: list[Word] = []
        for (start, after), operand in [*operands, ((end, end), node)]:
            if first <= start < index and after <= index:
                continue  # sqlglot copied it
            if start < index or after > end:
                return None
            for at in range(index, start):
                if self._may_be_a_column(at):
                    return None
                words.append(self.constant(at) or (spelling.exact if cased and at > first else spelling.words)[at])
            if operand is not node:
                words.append(self._translate(operand))
            index = after
        counts_rows = words == ["COUNT", "(", "*", ")"]
        if not words or (not counts_rows and any(self._hides_columns(part) for part in (node, *others))):
            return None
        return tuple(words)

    def _may_be_a_column(self, index: int) -> bool:
        """sqlglot takes `unit` in `date_trunc(unit, at)` for a keyword."""
        before, word, after = [*self._spelling.words[max(index - 1, 0) : index + 2], "", ""][:3]
        name = word.strip('"`').lower()
        if before not in ("(", ",") or after not in (")", ",") or word[0] == "'" or self.constant(index):
            return False
        if not name.isidentifier() or name.startswith("current_"):
            return False
        return self._scope.may_name_a_column(name) and (self._logic.kinds.profile.rules_known or not is_date_part(name))

    def _names_its_fields(self, node: exp.Expr, words: Sequence[Word]) -> bool:
        """Whether the names of the columns that it is given end up in its value."""
        if isinstance(node, exp.Tuple):
            return not self._logic.kinds.semantics.nameless_rows
        return isinstance(node, exp.Struct) or str(words[0]).upper().startswith(NAMING_CALLS)

    def _hides_columns(self, node: exp.Expr) -> bool:
        grammar = self._logic.kinds.profile.grammar
        if isinstance(node, exp.Dot) and grammar and grammar.method_calls:
            return isinstance(node.this, exp.Identifier)  # `name.upper()` is a call on a column
        return isinstance(node, (*_MANY_COLUMNS, exp.Query, exp.Table))


def called(node: exp.Expr) -> exp.Expr:
    while isinstance(node, _AROUND_A_CALL):
        node = node.this
    return node.expression if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func) else node


def _is_strict(words: Sequence[Word]) -> bool:
    return len(words) == 4 and has_note(str(words[0]).lower(), "strict") and isinstance(words[2], Term)


def _outline(node: exp.Expr) -> tuple[str, ...]:
    plain = (value for value in node.args.values() if value and not isinstance(value, exp.Expr | list))
    return node.key, *(str(value).upper() for value in plain)
